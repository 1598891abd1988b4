"""The compiled versions of cutting, counting and matching. Importing any of these modules loads numba."""
