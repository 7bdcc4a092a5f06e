"""What `moot check` looks for around its dry run."""
