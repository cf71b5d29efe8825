"""From photos to the features that the models read."""
