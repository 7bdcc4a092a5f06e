"""What is asked of a finished run or a game: judges, reports and the solver."""
