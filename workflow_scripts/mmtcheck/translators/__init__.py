"""Back-translation, and the translators behind it."""
