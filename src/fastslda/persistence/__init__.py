"""The model file, which docs/formats.md describes."""

from fastslda.persistence.loading import load
from fastslda.persistence.saving import save

__all__ = ["load", "save"]
