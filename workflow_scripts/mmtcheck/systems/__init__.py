"""The kinds of system, behind one interface."""
