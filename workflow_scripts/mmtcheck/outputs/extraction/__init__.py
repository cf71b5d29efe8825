"""Finds the translation in a chat model's answer. Start at translations.py; docs/answers.md states the method."""
