"""Domain adaptation: carry a model from labelled source texts to a target domain."""
