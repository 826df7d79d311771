"""Predicts the chance of a click: from shrunk counts, and from a model on top of them."""
