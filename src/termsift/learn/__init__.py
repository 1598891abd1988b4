"""Texts in, model out: choose the terms and their number, cross-validate, compare."""
