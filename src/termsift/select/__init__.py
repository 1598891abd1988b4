"""The contingency table, the scores and the selectors: matrices in, columns out."""
