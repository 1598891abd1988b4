"""What differs between two models: their terms and settings, their answers, and their scores."""
