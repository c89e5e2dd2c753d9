"""The examples in the estimators' docstrings run, and print what they show."""

import doctest
from importlib import import_module

import pytest


@pytest.mark.parametrize(
    "name", ["estimators.lda", "estimators.regressor", "estimators.classifier", "families.family"]
)
def test_the_examples(name):
    failed, attempted = doctest.testmod(import_module(f"fastslda.{name}"))
    assert failed == 0 < attempted
