"""Explain predictions: one text in plain Python, and many texts in kernels that give the same result."""
