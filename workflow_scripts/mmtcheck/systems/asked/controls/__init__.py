"""What is shown before a model's answers are trusted: the photo arrives, and one model gave them all."""
