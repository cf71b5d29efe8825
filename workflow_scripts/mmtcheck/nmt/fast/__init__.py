"""The optimisations. Each has a test against the plain form in `nmt`."""
