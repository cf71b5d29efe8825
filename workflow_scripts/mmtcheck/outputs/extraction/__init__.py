"""Finds the translation in a chat model's response. Start at translations.py; docs/check.md states the method."""
