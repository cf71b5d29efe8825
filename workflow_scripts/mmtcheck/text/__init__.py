"""Tokens, gender and word lists."""
