"""Count all the terms of a corpus for training, and match a fixed list of them for prediction."""
