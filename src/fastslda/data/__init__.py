"""The corpus, its target and covariates, its split, and the chunks that a fit reads."""
