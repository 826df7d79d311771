"""The one decision path."""
