"""Finds the translation in a chat model's answer. Start at translations.py; README.md states the method."""
