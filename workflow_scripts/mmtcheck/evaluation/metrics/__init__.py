"""Metrics as sums over sentences, so that resampling a test set is a matrix product."""
