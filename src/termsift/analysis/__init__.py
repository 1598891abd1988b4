"""A `Dataset` and perhaps a `Model` in, a result out. No analysis knows where its rows come from."""
