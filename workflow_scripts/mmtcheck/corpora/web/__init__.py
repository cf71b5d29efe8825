"""Photos and files from the web."""
