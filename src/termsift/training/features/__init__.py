"""What a fit reads: labelled rows, and their terms as the columns of a matrix."""
