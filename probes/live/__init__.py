"""The live table: a launch with people in its seats, and an operator who watches. It needs the `serve` extra."""
