"""Errors, notes, limits, results, atomic writes, threads and Dask."""
