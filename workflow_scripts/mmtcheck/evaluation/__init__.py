"""Runs on a test set, turned into results. Nothing here asks a model."""
