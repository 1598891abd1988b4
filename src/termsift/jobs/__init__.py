"""Whole tasks, from files to a result record, locally or on Dask."""
