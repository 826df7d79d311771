"""Serves the products and keywords that a build suggests to merchants, and keeps their feedback."""
