"""What scikit-learn expects of every estimator here that reads documents."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from fastslda.data.corpus import Corpus, as_corpus
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.text.matching import Words
from fastslda.text.options import TextOptions


class DocumentEstimator(BaseEstimator):
    vectorizer: TextVectorizer | None

    @property
    def words_(self) -> Words:
        """The model's columns. Before a fit, this raises NotFittedError."""
        raise NotImplementedError

    @property
    def vocabulary_(self) -> list[str] | None:
        return self.words_.vocabulary

    @property
    def vectorizer_(self) -> TextVectorizer | None:
        counter = self.words_.counter
        return None if counter is None else TextVectorizer.from_counter(counter)

    @property
    def n_features_in_(self) -> int:
        return self.words_.n_words

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self.words_.are_headers:
            raise AttributeError("feature_names_in_ exists only after a fit on a table of counts.")
        return np.array(self.vocabulary_, dtype=object)

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. One such as ``vectorizer__min_df`` changes the default vectorizer too."""
        if self.vectorizer is None and any(name.startswith("vectorizer__") for name in parameters):
            self.vectorizer = TextVectorizer()
        return super().set_params(**parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _text_options(self) -> TextOptions | None:
        if not isinstance(self.vectorizer, TextVectorizer | None):
            raise TypeError(f"vectorizer must be a fastslda.TextVectorizer or None, got {self.vectorizer!r}.")
        return None if self.vectorizer is None else self.vectorizer.options()

    @classmethod
    def _with_parameters(cls, parameters: dict[str, Any]) -> Self:
        """An estimator with those of a core model's parameters that it takes."""
        options = parameters["vectorizer"]
        parameters = parameters | {"vectorizer": options and TextVectorizer(**vars(options))}
        return cls(**{name: parameters[name] for name in cls._get_param_names()})

    def _corpus(self, X: Any, **rows: Any) -> Corpus:
        """New documents. A table of counts must have the columns of the one fitted on."""
        corpus, words = as_corpus(X, **rows), self.words_
        if (
            words.are_headers
            and corpus.is_in_memory
            and hasattr(corpus.documents, "columns")
            and corpus.has_counts
        ):
            validate_data(self, corpus.documents, reset=False, skip_check_array=True)
        return corpus
