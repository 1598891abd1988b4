"""An immutable list of terms with weights: score, decide, explain, and read and write its file."""
