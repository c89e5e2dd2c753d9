"""Turning texts into counts of words."""
