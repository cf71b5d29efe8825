"""Example-based translation, the use that SPA was made for (slides 4 to 6, 23 and 24)."""
