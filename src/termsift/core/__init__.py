"""Errors, limits, atomic writes, threads and the progress hook."""
