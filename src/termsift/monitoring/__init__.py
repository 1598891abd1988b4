"""What has changed in the texts that come in, and whether they have drifted from training."""
