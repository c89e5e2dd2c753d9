"""Every tuned constant of a fit, each with its reason.

They were chosen together on validation rows of the benchmark corpora, and none depends on the family.
An entry is one distinct word of one document, so it is the unit of a sweep's work.
"""

import numpy as np

from fastslda.inference.rule import Rule

# Sizes and priors


def default_topics(n_classes: int, fewest: int) -> int:
    """Enough for an outcome topic for each class, and for more themes than that."""
    return max(fewest, 2 * n_classes + 1)


def default_priors(n_topics: int) -> tuple[float, float]:
    """For documents and for words. With many topics a document's prior adds up to 15 tokens."""
    return min(0.3, 15 / n_topics), 0.05


# The start

# More entries than this no longer move the leading singular vectors. The second number bounds the sample's
# documents × topics.
START_ENTRIES, START_NUMBERS = 3_000_000, 4e6
# The singular vectors are taken over the words in most documents. Rarer words add only noise.
START_WORDS = 6000
# Rows and columns are divided by the root of their sums plus these. Without them a short document or a rare
# word gets a singular vector of its own. Columns get a multiple of their mean, or if it is more a floor plus
# the mean length of a document, since a few long documents can share many rare words.
ROW_SMOOTHING, COLUMN_SMOOTHING, COLUMN_FLOOR = 29.0, 0.7, 150.0
# Vectors near the last one trade places from sample to sample. So this many more are taken than there are
# themes, and each counts in the rotation by this power of how far its value is above most of the last one's.
SPARE_VECTORS, ROTATION_POWER, ROTATION_FLOOR = 4, 0.25, 0.9
# Rotating the words recurs better than rotating the documents, which is done only if it multiplies their sum
# of fourth powers by this. That is under 1.5 on the benchmark corpora, and about 3 where themes were mixed.
CLEARER_AXES = 2.0
# With fewer documents than this for each axis, single documents would draw the axes to themselves.
DOCUMENTS_PER_AXIS = 50
# This share of each word starts spread over all themes, so that none is locked out.
CORPUS_SHARE = 0.3
# A word in this many documents has half of the rest spread too, since its slopes are noisy.
DOUBTFUL_DOCUMENTS = 20.0
# A seeded theme with less of its seed words than this drifts toward the corpus's general words.
SEED_SHARE = 0.25

# EM

# A batch has this many entries for each topic, and at least the floor. Smaller batches leave most of a
# topic's words unseen, which on short texts is worse than no topics.
BATCH_ENTRIES_PER_TOPIC, BATCH_FLOOR = 4000, 100_000
# A large corpus's batches have at least this many documents, so that they need not share a store's pages.
BATCH_DOCUMENTS = 64
# For tilts and updates, the batches of a large corpus grow by up to this factor, which gives less noise.
BATCH_GROWTH = 16
# The share of the topics that a step on a minibatch replaces.
RATE = 0.45
# From the start, themes settle in this many passes. More would fit a small corpus's noise, which lowers its
# recurrence and raises its perplexity. Larger corpora take between the two numbers of steps.
SOFT_PASSES, SOFT_STEPS, MOST_SOFT_STEPS = 3, 16, 32
# A corpus with more batches than that ends on a few large steps, which share one pass or this many batches.
# Rare words need their size, and they are worth sending to a cluster.
FEWEST_LARGE_STEPS, MOST_SOFT_BATCHES = 6, 1296
# With more batches than this for each, a corpus gets more large steps, up to the most soft steps.
LARGE_STEP_BATCHES = 32
# Documents get a pass for every so many of their entries, if that is more, as long as each theme has so many
# documents for every pass.
ENTRIES_PER_PASS, DOCUMENTS_PER_PASS = 5, 2
# An earlier model's themes have settled, and more steps than this would only let them drift.
RESTART_STEPS = 8
# A sketch of the themes shows whether words predict more than they do. It takes this many steps. Documents
# that follow the model get themes in the places of the outcome topics too, or in this many of them.
SKETCH_STEPS, SKETCH_PLACES = 4, 10
# Supervised EM's first effects come from a regression on this many batches. Before a refit of the effects it
# takes this many soft steps, since more predict no better.
START_BATCHES, STEPS_BEFORE_REFIT = 2, 4
# For the steps on minibatches, and for the one exact pass that ends them. Priors are multiples of α.
SOFT_RULE = Rule(np.ones(1), 6, 2e-3, prune_below=0.01, momentum=0.3)
CLOSING_RULE = Rule(np.ones(1), 8, 2e-3, momentum=0.5, exact_tokens=60)

# Prediction

# Documents that follow the model are inferred to convergence.
PLAIN_RULE = Rule(np.ones(1), 20, 2e-3, momentum=0.5)
# Real words come in bursts, and sweeps run to the end leave a document too few topics to predict from.
BRIEF_RULE = Rule(np.ones(1), 4, damped=True, momentum=0.4)
# Two tokens of a document are the same word this much more often than the model expects. Drawn text gives
# 1, and reviews or posts 3 to 6.
BURSTY = 1.5
# Documents of fewer tokens than this on average get the brief rule too, under which their shares recur more.
LONG_TOKENS = 30
# That rule's prior is multiplied by 1 + this over the mean length, or a few words would decide a share.
SHORT_TOKENS = 10.0

# Choosing on held-out documents

# The share of the labelled documents in a fold, and the most documents in one.
FOLD_SHARE, FOLD_DOCUMENTS = 0.2, 5000
# A choice made on few documents is mostly chance, so folds are added until this many are held out.
ENOUGH_HELD_OUT = 600
# Under this many labelled documents the folds are larger, and so fewer: each has a fixed cost.
FEW_LABELLED, SMALL_FOLD_SHARE = 250, 1 / 3
# With fewer distinct labelled documents nothing is held out.
FEWEST_LABELLED = 10
# No held-out document counts for more than the last of this many with the largest losses under the baseline.
LARGEST_FEW = 5
# This share of the largest residuals is cut back where only their signs and rough sizes matter.
TAIL_SHARE = 0.02
# Outcome topics or tilts must explain this much more of the deviance than the themes alone. Outcome topics
# must lead by this many standard errors, and tilts, which are the best of several rounds, by `CHANCE`.
SMALLEST_GAIN, SMALLEST_LEAD = 0.015, 1.0
# A corpus of fewer documents than this can neither show that gain nor choose a penalty. It is presumed to
# gain, as nearly all do, unless it follows the model and has enough documents for each theme.
TOO_FEW_TO_TELL = 150
# Documents that follow the model give their true themes only if there are this many for each.
DOCUMENTS_PER_THEME = 10
# A lighter penalty on the words must lead by this many standard errors.
PENALTY_LEAD = 0.5
# The best of a few candidates shows about this many standard errors of gain by chance.
CHANCE = 2.5
# The range of the one factor that calibrates the effects. The smallest still ranks documents.
SMALLEST_SCALE, LARGEST_SCALE = 0.01, 3.0
# A candidate that needs a smaller factor than this is overfitted, and ends the search for a penalty.
OVERFITTED_SCALE = 0.75
# Ridge penalties, heaviest first, each as a multiple of the curvature of one average document's loss along
# features whose squares add up to 1. They thus mean the same in every family and any unit.
PENALTIES = 10.0 * 3.0 ** -np.arange(8)
# A penalty that was itself estimated is not worth solving for exactly. Trials and the final fit must stop
# alike, or the trials' calibration would not suit it.
SOLVER_TOLERANCE = 1e-4
# A regression's sample holds at most this many entries, and this many numbers for its documents' features.
SAMPLE_ENTRIES, SAMPLE_NUMBERS = 2**23, 6e6
# The last regression on themes is averaged over the samples in this share of a corpus, up to so many.
AVERAGED_SHARE, MOST_AVERAGED = 0.1, 8
# With many topics or classes a sample grows to this many documents for each, up to this many numbers.
DOCUMENTS_PER_COLUMN, MOST_NUMBERS = 50, 2.2e7

# Outcome topics

# They take under half of the places. Up to this many classes may take more, if this many themes remain.
FEW_CLASSES, FEWEST_THEMES = 15, 4
# A corpus of over this many entries, and this many in each document, leaves its extra words untried. They
# would add a third to its time, and under .01 to its score.
LARGE_ENTRIES, LONG_ENTRIES = 2_500_000, 60
# Shares are drawn toward the mean by this multiple of the mean length, so that longer documents say more.
SHRINKAGE = 0.4
# A word's prior spread is its inverse document frequency times the root of (floor + its association with
# y), where the association is a mean over its documents and this many neutral ones.
ASSOCIATION_FLOOR, NEUTRAL_DOCUMENTS = 0.5, 10.0
# The prior variance of the themes' effects, and of the singular vectors', against 1 for all single words.
# The singular vectors carry what unlabelled documents know, and matter most when labels are few.
THEME_VARIANCE, VECTOR_VARIANCE, LENGTH_VARIANCE = 0.4, 0.4, 0.05
# Under a lighter penalty a theme's effect and its own words' weights cancel, which blurs the outcome topics.
LIGHTEST_THEME_PENALTY = 0.3
# The regression on words ends when a step gains less than this, in nats for each document.
WORD_TOLERANCE = 2e-4
# No word gives more than this share of its tokens to outcome topics, so the themes keep their shares.
LARGEST_OUTCOME_SHARE = 0.25
# For the book's EM, an outcome topic starts from each word's count times its weight to this power.
LEANING_POWER = 1.5

# Tilting the themes, where outcome topics have no room

# The less a word's topic depends on its neighbours, the more directly its tilts move the prediction.
TILT_RULE = Rule(np.full(1, 10 / 3), 3)
# Tokens that each word is given in the average topic, so that a rare word can be tilted toward any.
TILT_SMOOTHING = 0.3
# The penalty on a tilt W is (flat + by_count × λ) W² / 2. The second term keeps the top words in place.
TILT_FLAT, TILT_BY_COUNT = 0.0003, 0.0005
# AdaGrad's rate, the floor under its divisor, and the share of a document's words that a step leaves out.
TILT_RATE, TILT_FLOOR, DROPOUT = 0.45, 1e-3, 0.5
# There are at least this many batches, if each then has this many documents.
TILT_BATCHES, TILT_DOCUMENTS = 8, 64
# The coefficients' step is serial, so it is taken on one batch in so many, at this rate.
COEF_PERIOD, COEF_RATE = 2, 0.5
# Passes, or at most steps, between two looks at the held-out documents, and the most such rounds.
ROUND_PASSES, ROUND_STEPS, MOST_ROUNDS = 4, 32, 8
# Rounds are costly, so they end when one brings less than this share of the held-out gain so far.
SMALLEST_ROUND_GAIN = 0.05
# Once the held-out documents have rejoined the others, tilting goes on for this share of its steps.
MORE_STEPS = 0.3

# Updates by partial_fit

# New documents count this many times their share, so that what the first few taught fades.
RECENCY = 2.0
# A batch seems chosen by its labels if two squared standard scores of its errors add up to this, which chance
# gives once in 400 batches, and if its labels have under half the expected variance. Between these two shares
# of that variance, its weight falls to the least share.
SURPRISE, NARROW_SPREADS, LEAST_FAIR_SHARE = 12.0, (0.3, 0.5), 0.005
# The words' weights have no intercept to drag along, so they can learn from more of such a batch.
LEAST_WORD_SHARE = 0.07
# Such a batch still counts until its classes or ratings are this many times as common as the usual one.
USUAL_SHARE_FACTOR = 0.8
# Besides its own count, a ridge like one of `PENALTIES` holds a word's weight in place.
ONLINE_PENALTY = 1.0
# Steps of tilting on each batch, and how many such visits the earlier documents count as.
ONLINE_TILTS, EARLIER_VISITS = 3, 30
