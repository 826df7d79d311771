"""Charging clicks, and keeping ads within their budgets."""
