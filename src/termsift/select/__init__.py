"""The tally, the scores and the selectors: matrices in, columns out."""
