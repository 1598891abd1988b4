"""Fit and calibrate weights on a matrix; folds and scores."""
