"""A table of counts must have the columns of the one fitted on, as everywhere in scikit-learn."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from fastslda.estimators.inputs import as_texts


def remember_columns(estimator: Any, documents: Any) -> None:
    vars(estimator).pop("feature_names_in_", None)
    names = list(getattr(documents, "columns", ()))
    if names and all(isinstance(name, str) for name in names) and as_texts(documents) is None:
        estimator.feature_names_in_ = np.array(names, dtype=object)


def check_columns(estimator: Any, documents: Any) -> None:
    if (
        "feature_names_in_" in vars(estimator)
        and hasattr(documents, "columns")
        and as_texts(documents) is None
    ):
        validate_data(estimator, documents, reset=False, skip_check_array=True)
