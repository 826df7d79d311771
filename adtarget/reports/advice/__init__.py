"""Serving the merchant advisor's suggestions, and what merchants make of them."""
