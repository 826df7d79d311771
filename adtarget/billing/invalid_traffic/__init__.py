"""The rules that keep repeats, scripts and floods from being billed, or from filling the store.

Each has a file. Their counts are in the store, so they hold whichever worker a request reaches.
"""
