"""Drives clicks and impressions through faults, and compares the answers with the store."""
