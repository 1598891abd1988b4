"""Predict labelled rows out of fold, and record the scores of those predictions."""
