"""Whole words: their forms, their parts of speech, and which texts contain them."""
