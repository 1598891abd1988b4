"""Texts, labels and other columns in batches, wherever they are; the rules for labels; sampling."""
