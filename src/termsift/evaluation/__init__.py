"""How good a model is: its scores, its doubtful labels, and how it differs from another."""
