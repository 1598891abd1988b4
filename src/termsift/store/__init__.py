"""The SQLite file of texts and labels, and its sheets in and out."""
