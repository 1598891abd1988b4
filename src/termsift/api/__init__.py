"""The estimators and the public functions, which the package's root exports."""
