"""What a model wrote, before any of it is scored."""
