"""The fit step: select terms and fit their weights."""
