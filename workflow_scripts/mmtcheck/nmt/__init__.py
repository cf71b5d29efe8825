"""The translation engine: text preparation, the Transformer, training and search."""
