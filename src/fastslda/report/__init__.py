"""Plots, and a page on which to explore a model."""
