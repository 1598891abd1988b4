"""Carry a model to a new domain: self-training, adapted naive Bayes, and the texts worth labelling."""
