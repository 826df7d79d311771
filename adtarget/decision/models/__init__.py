"""Learned models. Training and serving share the feature code. Models are saved without pickle."""
