"""One module for each kind of result, whose `describe` yields its blocks, and a few parts that they share."""
