"""Example-based translation, the use that SPA was made for."""
