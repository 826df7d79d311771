"""Drives events and a month's closing through faults, and compares the answers with the store."""
