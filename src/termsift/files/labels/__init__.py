"""Turn the cells of label columns into a class or a set of tags for each row."""
