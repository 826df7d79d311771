"""Learned models. Training and serving share the feature code, and a model is data, not code."""
