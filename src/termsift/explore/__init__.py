"""What texts are about: their terms, subjects, themes and quotes."""
