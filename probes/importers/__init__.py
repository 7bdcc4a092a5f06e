"""Other projects' files, turned into Moot's."""
