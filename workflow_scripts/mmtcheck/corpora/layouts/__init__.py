"""The layouts in which test sets are published, and the one way to read them."""
