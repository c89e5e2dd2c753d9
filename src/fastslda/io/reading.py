"""A second address for two public functions. Nothing in the package imports this module."""

from fastslda import read_batches, read_corpus

__all__ = ["read_batches", "read_corpus"]
