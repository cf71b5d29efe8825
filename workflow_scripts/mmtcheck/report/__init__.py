"""Results in the forms that people read."""
