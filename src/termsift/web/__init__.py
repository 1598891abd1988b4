"""The two servers: the labelling page, and predictions over HTTP."""
