"""From the drops of all metrics to a verdict and its reason."""
