"""Learning from unlabelled text: the class mix, self-training, adapted Bayes, and what to label."""
