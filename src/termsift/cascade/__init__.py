"""Answer the texts that a model is sure of and pass on the rest; audit the answers; refit."""
