"""Results as terminal tables, as notebook HTML and as pages. Nothing is computed here."""
