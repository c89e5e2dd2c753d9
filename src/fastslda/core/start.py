"""The themes that a fit is asked to have: an earlier model's, seeded ones, and edits of both."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastslda.core.model import TopicModel
from fastslda.data.chunks import Floats
from fastslda.inference.settings import Settings
from fastslda.text.matching import Words
from fastslda.text.seeds import SeedWords, checked_seeds, seeded

# A topic's number or name.
Topic = int | str


@dataclass(frozen=True)
class Theme:
    """A theme of the new model. It starts from the earlier model's ``parents``, or else from its seeds."""

    name: str | None = None
    seeds: tuple[str, ...] = ()
    parents: tuple[int, ...] = ()
    # The new model's theme from which this one is split off.
    half_of: int | None = None


@dataclass(frozen=True)
class Start:
    """The leading themes of a fit. Any further ones are found as usual."""

    themes: tuple[Theme, ...] = ()
    earlier: TopicModel | None = None

    @classmethod
    def of(cls, model: TopicModel) -> Start:
        """The model's themes as they are. Of a model from a version 1 file, all topics count as themes."""
        themes = (
            Theme(model.given_names.get(topic), tuple(model.seeds.get(topic, ())), parents=(topic,))
            for topic in range((model.themes or model).n_topics)
        )
        return cls(tuple(themes), model)

    @property
    def seed_words(self) -> dict[str, list[str]]:
        """Keyed by the themes' names, or their numbers where a name is missing or used twice."""
        names = [theme.name for theme in self.themes]
        return {
            theme.name if theme.name and names.count(theme.name) == 1 else f"topic {number}": list(
                theme.seeds
            )
            for number, theme in enumerate(self.themes)
            if theme.seeds
        }

    def seeded(self, seed_words: SeedWords | None) -> Start:
        """With these seeds in place of any others. An earlier theme of the same name keeps its place.

        Any other seeded theme comes first, and starts from the earlier theme that has most of its seeds.
        """
        if not (wanted := checked_seeds(seed_words)):
            return self
        themes = [replace(theme, seeds=()) for theme in self.themes]
        themes += [Theme()] * (len(wanted) - len(themes))
        for name in sorted(wanted, key=lambda name: all(theme.name != name for theme in themes)):
            free = [number for number, theme in enumerate(themes) if not theme.seeds]
            place = next((number for number in free if themes[number].name == name), None)
            if place is None:
                place, best = free[0], max(free, key=lambda number: self._share(themes[number], wanted[name]))
                themes[place], themes[best] = themes[best], themes[place]
            themes[place] = replace(themes[place], name=name, seeds=tuple(wanted[name]))
        return replace(self, themes=tuple(themes))

    def edited(
        self,
        merge: Iterable[Iterable[Topic]],
        drop: Iterable[Topic],
        split: Iterable[Topic],
        add: SeedWords | None,
    ) -> Start:
        """A merged theme takes the place of its first. New halves and added themes come last."""
        groups = [self._numbers(group, "Each group in merge") for group in _listed(merge, "merge")]
        dropped, halved = self._numbers(drop, "drop"), self._numbers(split, "split")
        named = [*dropped, *halved, *(number for group in groups for number in group)]
        if repeated := [number for number in named if named.count(number) > 1]:
            raise ValueError(
                f"Topic {repeated[0]} is named twice in this edit. Change it in one way at a time."
            )
        if any(len(group) < 2 for group in groups):
            raise ValueError("Each group in merge needs at least two themes, as in merge=[[3, 7]].")
        if not (named or add):
            raise ValueError("There is nothing to edit. Pass merge, drop, split or add.")
        kept = {number: theme for number, theme in enumerate(self.themes) if number not in dropped}
        for group in groups:
            parts = [kept[number] for number in group]
            name = next((part.name for part in parts if part.name), None)
            kept[min(group)] = Theme(name, sum((part.seeds for part in parts), ()), parents=tuple(group))
            for number in sorted(group)[1:]:
                del kept[number]
        themes = [*kept.values(), *(Theme(half_of=list(kept).index(number)) for number in halved)]
        for name, seeds in checked_seeds(add).items():
            if any(theme.name == name for theme in themes):
                raise ValueError(f"A theme is called {name!r} already. Drop it, or choose another name.")
            themes.append(Theme(name, tuple(seeds)))
        if not themes:
            raise ValueError("This edit drops every theme. Keep one, or call fit.")
        return replace(self, themes=tuple(themes))

    def in_settings(self, settings: Settings, words: Words) -> Settings:
        """The settings of a fit that starts here, and has these words."""
        if len(self.themes) > settings.n_topics:
            raise ValueError(
                f"seed_words has {len(self.themes)} themes, but n_components is {settings.n_topics}. "
                "Raise it."
            )
        halves = tuple(
            (theme.half_of, new) for new, theme in enumerate(self.themes) if theme.half_of is not None
        )
        start = None if self.earlier is None else self._counts(self.earlier, words)
        return replace(settings, start=start, seeds=self.seed_columns(words), halves=halves)

    def seed_columns(self, words: Words) -> tuple[np.ndarray, ...]:
        """For each theme, the columns of its seeds."""
        if not self.seed_words:
            return ()
        if words.counter is None:
            raise ValueError(
                "Seed words need a vocabulary, but X holds counts without words. Pass texts, or "
                "Corpus(counts, vocabulary)."
            )
        counter, wanted = words.counter, self.seed_words
        seeded_themes = dict(zip(wanted, (theme for theme in self.themes if theme.seeds), strict=True))
        for name in (name for name, theme in seeded_themes.items() if theme.parents):
            # An earlier theme has a start of its own, so it can do without its seeds for one fit.
            if not seeded(counter.rules, {name: wanted[name]}, counter.keys[: counter.n_theme_words]):
                warnings.warn(f"No seed of the theme {name!r} is among the documents' words.", stacklevel=2)
                del wanted[name]
        found, names = dict(zip(wanted, counter.seed_columns(wanted), strict=True)), iter(seeded_themes)
        empty = np.empty(0, np.intp)
        return tuple(found.get(next(names), empty) if theme.seeds else empty for theme in self.themes)

    def names(self, kinds: Sequence[str]) -> dict[int, str]:
        """The names for a model with these kinds of topic. In both models the themes come first."""
        names = {number: theme.name for number, theme in enumerate(self.themes) if theme.name is not None}
        if self.earlier is not None:
            for number, name in self.earlier.given_names.items():
                kind, place = self.earlier.kinds[number], number + len(kinds) - self.earlier.n_topics
                if kind != "theme" and place >= 0 and kinds[place] == kind:
                    names[place] = name
        return names

    def _counts(self, earlier: TopicModel, words: Words) -> Floats:
        """The parents' counts, as the new model's words × themes."""
        columns, themes = earlier.words.columns_for(words), (earlier.themes or earlier).fitted
        is_known = (columns >= 0) & (columns < themes.components.shape[1])
        if not is_known.any():
            raise ValueError("The earlier model shares no word with X. Fit without it.")
        own, counts = (
            np.maximum(themes.components - themes.word_prior, 0),
            np.zeros((len(columns), len(self.themes))),
        )
        for number, theme in enumerate(self.themes):
            counts[is_known, number] = own[list(theme.parents)].sum(axis=0)[columns[is_known]]
        return counts

    def _share(self, theme: Theme, seeds: list[str]) -> float:
        """The probability that an earlier theme gives to these words."""
        if self.earlier is None or self.earlier.vocabulary is None or not theme.parents:
            return 0.0
        themes = self.earlier.themes or self.earlier
        columns = themes.words.columns_of(seed.strip("*") for seed in seeds)
        row = themes.fitted.components[theme.parents[0]]
        return float(row[columns[columns >= 0]].sum() / row.sum())

    def _numbers(self, topics: Iterable[Topic], argument: str) -> list[int]:
        assert self.earlier is not None
        numbers = [self.earlier.topic_number(topic) for topic in _listed(topics, argument)]
        for number in (number for number in numbers if number >= len(self.themes)):
            raise ValueError(
                f"Topic {number} is no theme but of the kind {self.earlier.kinds[number]!r}, which every fit "
                f"finds afresh. Edit only the themes, 0 to {len(self.themes) - 1}."
            )
        return numbers


def _listed(values: Iterable | None, argument: str) -> list:
    if isinstance(values, str) or not isinstance(values, Iterable | None):
        raise TypeError(
            f"{argument} must be a list, as in merge=[[3, 7]] or drop=['junk'], got {values!r:.40}."
        )
    return [] if values is None else list(values)
