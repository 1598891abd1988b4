"""The calibration step: from out-of-fold scores to the probabilities and thresholds of a finished model."""
