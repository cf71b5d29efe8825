"""Symmetric Probabilistic Alignment (Kim, Carbonell, Brown and Jansen), and what it is compared with."""
