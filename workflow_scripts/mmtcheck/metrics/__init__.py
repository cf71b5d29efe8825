"""Sentence statistics, their formulas, and the contrast of two conditions in one metric."""
