"""Readers and writers for each file format, and the detection of encodings, separators and headers."""
