"""Compares the strategies on the stored events."""
