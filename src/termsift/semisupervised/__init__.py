"""Learn from unlabelled texts and from a pretrained encoder, beside a few labels."""
