"""Finds the words of a corpus whose translation the photo decides, with no word list and no translation model."""
