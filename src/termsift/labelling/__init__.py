"""Active learning, and asking a language model."""
