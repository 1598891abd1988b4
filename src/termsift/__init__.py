"""Find the terms that matter in labelled text, and classify with them alone."""
