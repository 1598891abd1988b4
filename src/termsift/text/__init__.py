"""Normalise texts, cut them into units, and count or match terms."""
