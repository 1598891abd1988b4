"""Checks that train models of their own: auditing labels, comparing methods, and the report of training."""
