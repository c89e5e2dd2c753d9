"""A paragraph on the methods, from the model's own settings, for an author to adapt."""

from collections import Counter
from math import isnan

from fastslda import __version__
from fastslda.analysis.recurrence import LEFT_OUT, RECURS_ABOVE
from fastslda.analysis.words import themes_of
from fastslda.core import TopicModel
from fastslda.report.figures import spell_count
from fastslda.report.wording import Wording, listed

_FAMILY_NAMES = {"gaussian": "linear", "poisson": "Poisson", "negative_binomial": "negative binomial"}
_MEASURES = {"odds ratio": "log odds", "rate ratio": "log mean outcome", "ratio": "log mean outcome"}


def methods_of(wording: Wording) -> str:
    model = wording.findings.model
    parts = _words(model), _model(wording), _trust(wording), _effects(wording), _comparisons(wording)
    return " ".join(filter(None, [*parts, _score(wording)]))


def _words(model: TopicModel) -> str:
    counter = model.words.counter
    if counter is None or (counter.options.stop_words is None and model.parameters.vectorizer is None):
        return f"The documents were given as counts of {spell_count(model.n_words, 'word')}."
    options = counter.options
    steps = {
        "stripped of markup": options.strip_markup,
        "lower-cased": options.lowercase,
        "split into words": True,
        "stemmed": options.stem,
    }
    additions = {
        "common phrases": options.collocations,
        f"runs of up to {options.ngram_range[1]} words": options.ngram_range[1] > 1,
    }
    added = listed([name for name, is_on in additions.items() if is_on])
    n_extra = model.n_words - counter.n_theme_words
    return (
        f"The texts were {listed([step for step, is_on in steps.items() if is_on])}"
        f"{f', and {added} were counted too' * bool(added)}. Pruning "
        f"{'stop words and ' * (options.stop_words is not None)}words by their frequency left "
        f"{spell_count(counter.n_theme_words, 'term')}"
        f"{f' for the themes; the other topics could use {n_extra:,} more' * bool(n_extra)}."
    )


def _model(wording: Wording) -> str:
    model = wording.findings.model
    parameters, fitted, kinds = model.parameters, themes_of(model).fitted, Counter(model.kinds)
    low, high = fitted.document_prior.min(), fitted.document_prior.max()
    prior = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
    seed = f", seed {parameters.random_state}" * isinstance(parameters.random_state, int)
    name = "Latent Dirichlet allocation (Blei, Ng and Jordan, 2003)"
    if model.is_supervised:
        name = "Supervised latent Dirichlet allocation (Blei and McAuliffe, 2007)"
    text = (
        f"{name} with {spell_count(model.n_topics, 'topic')} was fitted by variational EM with fastslda "
        f"{__version__} (Dirichlet priors of {prior} on shares and {fitted.word_prior:.3g} on words{seed})."
    )
    if seeded := list(parameters.seed_words or ()):
        text += f" Seed words were given for {listed([f'“{name}”' for name in seeded])}."
    if not model.is_supervised:
        return text
    if model.themes is not None:
        others = [
            spell_count(kinds[kind], f"{kind} topic") for kind in ("outcome", "background") if kinds[kind]
        ]
        text += f" The {spell_count(kinds['theme'], 'theme')} were found first, without the labels"
        text += f", and {listed(others)} added." if others else "."
    names = dict.fromkeys(model.likelihood.output(column).title for column in range(model.target.size))
    families = listed([_FAMILY_NAMES.get(name, name) for name in names])
    terms = listed(["the topics' shares", *model.covariates.levels, *["an offset"] * model.has_offset])
    logistic = "multinomial logistic" if wording.chooses_class else "logistic"
    family = logistic if parameters.task == "classification" else families
    text += f" The outcome, {wording.target}, was modelled by {family} regression on {terms}."
    if kinds["outcome"]:
        text += " The outcome topics hold a ridge regression on single words, tuned on held-out documents."
    elif model.response.n_refining_steps:
        text += " The topics were then adjusted for prediction, as far as that helped on held-out documents."
    return text


def _trust(wording: Wording) -> str:
    if all(isnan(row["recurrence"]) for row in wording.topics):
        return ""
    return (
        "A theme's recurrence is the correlation of its shares with those of its match in a refit, on the "
        f"{LEFT_OUT:.0%} of the documents that the refit left out. Themes are marked if that is not above "
        f"{RECURS_ABOVE}, or if their ten likeliest words seldom share documents."
    )


def _effects(wording: Wording) -> str:
    findings = wording.findings
    if not wording.outputs or findings.caveat:
        return ""
    held_fixed = list(dict.fromkeys(row["name"] for row in wording.outputs[0].covariates))
    held_fixed = ["the covariates"] if len(held_fixed) > 5 else held_fixed
    scales = {_MEASURES.get(output.scale, "outcome") for output in wording.outputs}
    measure = " or ".join(sorted(scales))
    is_whole = findings.model.themes is not None
    return (
        f"A theme's effect is the slope of the {measure} on its {'label-free ' * is_whole}share, for a "
        f"rise of one standard deviation, in {spell_count(findings.n_tested, 'labelled document')}"
        f"{f', adjusted for {listed(held_fixed)}' * bool(held_fixed)}; the other topics are "
        f"{'not ' * is_whole}held fixed. Standard errors are robust"
        f"{' and clustered' * (findings.cluster is not None)}, and p-values are adjusted by Holm's method. "
        "A document's main theme is the one with the largest share."
    )


def _comparisons(wording: Wording) -> str:
    findings = wording.findings
    names = [column.name for column in (findings.by, findings.date) if column is not None]
    text = f"The themes' shares were regressed on {listed(names)}{', separately' * (len(names) > 1)}"
    curves = " The curves over time are natural cubic splines." * (findings.date is not None)
    return f"{text}, with robust errors and adjusted p-values.{curves}" if names else ""


def _score(wording: Wording) -> str:
    findings = wording.findings
    if findings.baselines is None or findings.scores is None:
        return ""
    linear = [f", beside {row.note}" for row in findings.baselines.rows if row.key == "linear"]
    return (
        f"The score is from {spell_count(findings.scores['documents'], 'unseen document')}{''.join(linear)}."
    )
