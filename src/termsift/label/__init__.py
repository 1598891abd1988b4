"""The store of texts and labels, and what to label next."""
