"""How good a translation is, and how much of that it owes to the image."""
