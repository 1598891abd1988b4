"""Export a model as one JavaScript or Python file with no dependencies."""
