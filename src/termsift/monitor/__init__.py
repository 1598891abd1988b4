"""What has changed in the texts that come in, and whether the model still fits them."""
