"""From a chat model's answers to the translations in them. docs/check.md states the method."""
