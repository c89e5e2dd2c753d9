"""A fitted topic model: it counts documents, infers their topics, and predicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from fastslda._kernels.team import Team
from fastslda.backends import sources, threads
from fastslda.core.encoding import Encoding
from fastslda.core.parameters import Parameters
from fastslda.core.seen import Seen, telling_keys
from fastslda.data.checks import check_jobs, check_number
from fastslda.data.chunks import Chunk, Floats, Labels, smallest_keys
from fastslda.data.corpus import ASSUMED_BASE, Corpus
from fastslda.data.covariates import Covariates
from fastslda.data.target import Target
from fastslda.families import Likelihood
from fastslda.inference import intervals, predict
from fastslda.inference.model import HeldOut, Model, Response
from fastslda.text.matching import Words

type ChunkFunction[T] = Callable[[Chunk, Model, Team], T]
# The entry of the metadata that holds the topics' names, by their numbers as strings.
TOPIC_NAMES = "topic_names"


@dataclass(eq=False, repr=False)
class TopicModel:
    """What `fit` returns and a model file holds. A corpus may be in memory, in a store or on Dask."""

    parameters: Parameters
    encoding: Encoding
    fitted: Model
    # The calibration of prediction intervals, if the fit held documents out. See `inference.intervals`.
    errors: Floats | None = None
    # Any JSON, saved with the model.
    metadata: dict[str, Any] = field(default_factory=dict)
    # The seed words of the seeded themes, by their numbers.
    seeds: dict[int, list[str]] = field(default_factory=dict)
    # See `Seen.is_complete`.
    knows_its_documents: bool = True
    n_jobs: int | None = None

    @property
    def n_topics(self) -> int:
        return self.fitted.topics.n_topics

    @property
    def words(self) -> Words:
        return self.encoding.words

    @property
    def n_words(self) -> int:
        return self.words.n_words

    @property
    def vocabulary(self) -> list[str] | None:
        return self.words.vocabulary

    @property
    def is_supervised(self) -> bool:
        return self.fitted.response is not None

    @property
    def response(self) -> Response:
        if self.fitted.response is None:
            raise TypeError("This model is plain LDA, so it predicts nothing. Fit one with a target.")
        return self.fitted.response

    @property
    def likelihood(self) -> Likelihood:
        return self.response.likelihood

    @property
    def target(self) -> Target:
        assert self.response
        assert self.encoding.target is not None
        return self.encoding.target

    @property
    def covariates(self) -> Covariates:
        return self.encoding.covariates

    @property
    def has_offset(self) -> bool:
        return self.encoding.has_offset

    @property
    def themes(self) -> TopicModel | None:
        """The label-free themes as a model of their own. Its topic k is this model's topic k."""
        if (fitted := self.fitted.themes) is None:
            return None if self.is_supervised else self
        n_themes, prior, words = fitted.topics.n_topics, self.parameters.doc_topic_prior, self.words.of_themes
        prior = prior if np.ndim(prior) == 0 else list(fitted.document_prior)  # type: ignore[arg-type]
        return replace(
            self,
            parameters=replace(self.parameters, task="lda", n_components=n_themes, doc_topic_prior=prior),
            encoding=Encoding(words, weight_scale=self.encoding.weight_scale),
            fitted=fitted,
            errors=None,
            knows_its_documents=self.knows_its_documents and words is self.words,
        )

    @property
    def kinds(self) -> tuple[str, ...]:
        """Whether each topic is a "theme", an "outcome" topic or the "background"."""
        return self.fitted.kinds or ("theme",) * self.n_topics

    @property
    def seen(self) -> Seen:
        return Seen(self.fitted.fingerprints, self.knows_its_documents)

    @property
    def convergence_warning(self) -> str | None:
        """What to tell the user if ``max_iter`` cut the fit short."""
        limit = self.parameters.max_iter
        if self.fitted.converged or self.fitted.n_passes < limit or self.parameters.tol == 0:
            return None
        return f"The fit stopped at max_iter={limit} before it had converged. Raise max_iter."

    @property
    def given_names(self) -> dict[int, str]:
        """The names of the topics that have been given one."""
        given = self.metadata.get(TOPIC_NAMES, {})
        return {topic: str(given[str(topic)]) for topic in range(self.n_topics) if str(topic) in given}

    @property
    def topic_names(self) -> list[str]:
        given = self.given_names
        return [given.get(topic, f"topic {topic}") for topic in range(self.n_topics)]

    def topic_number(self, topic: int | str) -> int:
        """The number of the topic that has this number or name."""
        if not isinstance(topic, str):
            return int(check_number("A topic", topic, 0, self.n_topics - 1, whole=True))
        numbers = [number for number, name in enumerate(self.topic_names) if name == topic]
        if not numbers and topic.isdecimal():
            return self.topic_number(int(topic))
        if len(numbers) > 1:
            raise ValueError(f"The topics {numbers} are all called {topic!r}. Give the number of one.")
        if not numbers:
            names = ", ".join(map(repr, self.given_names.values())) or "it has none"
            raise ValueError(
                f"No topic is called {topic!r}. Give a number from 0 to {self.n_topics - 1}, or one of the "
                f"model's names ({names:.300})."
            )
        return numbers[0]

    def name_topics(self, names: Mapping[int, str] | Sequence[str]) -> None:
        """Name some topics by number, or all in order."""
        if isinstance(names, str) or not (isinstance(names, Mapping) or len(names) == self.n_topics):
            raise ValueError(
                f"names must be {self.n_topics} names, or a dict from topic numbers, got {names!r:.60}."
            )
        given = dict(self.metadata.get(TOPIC_NAMES, {}))
        for topic, name in names.items() if isinstance(names, Mapping) else enumerate(names):
            if not isinstance(name, str):
                raise TypeError(f"The name of topic {topic!r} must be a string, got {name!r:.40}.")
            given[str(check_number("A topic", topic, 0, self.n_topics - 1, whole=True))] = name
        self.metadata[TOPIC_NAMES] = given

    def calibrate(self, held_out: HeldOut) -> None:
        """Base the prediction intervals on these predictions for unseen documents."""
        self.errors = intervals.summarise_errors(self.likelihood, held_out)

    def check_word_ids(self, corpus: Corpus) -> None:
        """Refuse an SVMlight file whose words may all have been shifted by one."""
        if not corpus.source.get(ASSUMED_BASE) or self.metadata.get("source", {}).get("zero_based") is False:
            return
        if corpus[:0].counts.shape[1] != self.n_words:
            raise ValueError(
                "The word ids of this SVMlight file could start at 0 or at 1. Read it with zero_based=True, "
                "as scikit-learn writes it, or with zero_based=False."
            )

    def map_blocks[T](
        self, function: Callable[[TopicModel, Corpus, int], T], corpus: Corpus, ids: bool = True
    ) -> Iterator[T]:
        """``function(model, block, first_row)`` of each block, in order. A block is a corpus in memory."""
        self.check_word_ids(corpus)
        # Dask gives each of a worker's threads a task of its own.
        model = replace(self, n_jobs=1) if corpus.is_collection else self
        return sources.map_blocks(function, corpus, model, ids)

    def map_chunks[T](
        self, function: ChunkFunction[T], corpus: Corpus, with_covariates: bool = False
    ) -> Iterator[T]:
        """``function(chunk, fitted, team)`` of each chunk of the documents, in order, on all threads."""
        of_block = partial(_map_chunks, function, with_covariates)
        return chain.from_iterable(self.map_blocks(of_block, corpus, ids=False))

    def counts(self, corpus: Corpus) -> csr_array:
        """The counts in the model's columns."""
        parts = list(self.map_chunks(_counts, corpus))
        return parts[0] if len(parts) == 1 else vstack(parts, format="csr")

    def counted(self, corpus: Corpus) -> Corpus:
        """For work that reads a corpus several times: texts in memory counted, and bare counts named."""
        if not corpus.is_in_memory or corpus.column_names is not None:
            return corpus
        self.check_word_ids(corpus)
        return self.words.corpus_of(corpus, self.words.match(corpus).in_model_columns())

    def count_with_share(self, corpus: Corpus) -> tuple[Corpus, Floats]:
        """A corpus in memory as counts in the model's columns, and the known share of each document."""
        return self.words.count_with_share(corpus)

    def labels(self, corpus: Corpus, with_y: bool = True, covariates: Covariates | None = None) -> Labels:
        """The checked responses, covariates and offset of a corpus in memory."""
        encoding = self.encoding if covariates is None else replace(self.encoding, covariates=covariates)
        return encoding.labels(corpus, len(corpus), with_y)

    def seen_share(self, corpus: Corpus) -> float | None:
        """About what share of the documents the model has seen: 0 if none, and None if that is unknown."""
        keys = np.empty(0, np.uint64)
        for found in self.map_chunks(telling_keys, corpus):
            keys = smallest_keys(np.append(keys, found))
        return self.seen.share(keys)

    def proportions(self, corpus: Corpus) -> Floats:
        """Each document's shares of the topics, inferred without its label."""
        return np.concatenate([values for values, _ in self.map_chunks(predict.proportions, corpus)])

    def linear_predictor(self, corpus: Corpus) -> Floats:
        """A column for each output."""
        assert self.response
        parts = list(self.map_chunks(predict.linear_predictor, corpus, with_covariates=True))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predictor_without_topics(self, corpus: Corpus) -> Floats:
        """The linear predictor that these documents would have if they had no words."""
        empty = csr_array((len(corpus), self.n_words))
        return self.linear_predictor(Corpus(empty, covariates=corpus.covariates, offset=corpus.offset))

    def means(self, corpus: Corpus) -> Floats:
        """The expected response, or the probability, of each output."""
        return self.likelihood.mean(self.linear_predictor(corpus))

    def predict(self, corpus: Corpus) -> NDArray[Any]:
        """`decode` of `means`. Only a chunk's probabilities are in memory at a time."""
        decode = partial(_decode, self.target, self.parameters.task)
        return np.concatenate(list(self.map_chunks(partial(_predict, decode), corpus, with_covariates=True)))

    def decode(self, means: Floats) -> NDArray[Any]:
        """Predictions as users see them: numbers, the likeliest class, or a 0 or 1 for each label."""
        return _decode(self.target, self.parameters.task, means)

    def log_likelihood(self, corpus: Corpus) -> float:
        """The log-likelihood of held-out words: each half of a document's tokens given the other half."""
        return float(self._score_words(corpus)[0])

    def perplexity(self, corpus: Corpus) -> float:
        log_likelihood, n_tokens = self._score_words(corpus)
        if not n_tokens:
            raise ValueError("X has no word of the model's vocabulary, so it has no perplexity.")
        return float(np.exp(-log_likelihood / n_tokens))

    def _score_words(self, corpus: Corpus) -> Floats:
        return np.concatenate(list(self.map_chunks(predict.word_log_likelihoods, corpus))).sum(axis=0)


def model_of(model: object, name: str = "model") -> TopicModel:
    """The model itself, or the one that a fitted estimator holds."""
    found = model.model_ if hasattr(type(model), "model_") else model  # type: ignore[attr-defined]
    if not isinstance(found, TopicModel):
        raise TypeError(f"{name} must be a fitted topic model, got {model!r:.60}. Read a file with load.")
    return found


def _map_chunks[T](
    function: ChunkFunction[T], with_covariates: bool, model: TopicModel, block: Corpus, first_row: int
) -> list[T]:
    documents = model.encoding.to_predict(block, with_covariates)
    return threads.map_chunks(function, documents, model.fitted, check_jobs(model.n_jobs))


def _counts(chunk: Chunk, *_: object) -> csr_array:
    return chunk.as_matrix()


def _predict(
    decode: Callable[[Floats], NDArray[Any]], chunk: Chunk, model: Model, team: Team
) -> NDArray[Any]:
    assert model.response is not None
    return decode(model.response.likelihood.mean(predict.linear_predictor(chunk, model, team)))


def _decode(target: Target, task: str, means: Floats) -> NDArray[Any]:
    if target.classes is not None:
        return target.classes[means.argmax(axis=1)]
    return (means > 0.5).astype(np.int64) if task == "classification" else target.present(np.asarray(means))
