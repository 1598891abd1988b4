"""A list of terms with weights: predict, explain, and read and write its file."""
