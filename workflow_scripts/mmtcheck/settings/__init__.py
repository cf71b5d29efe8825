"""What a study can set, and how its layers merge."""
