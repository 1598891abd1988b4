"""One output for each input, in a folder that a later run can finish."""
