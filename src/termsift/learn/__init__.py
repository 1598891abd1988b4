"""A labelled `Dataset` in, a `Model` out: choose the terms and their number, fit, and cross-validate."""
