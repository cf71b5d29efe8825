"""Joins running a model to evaluating it, for every command and for Python."""
