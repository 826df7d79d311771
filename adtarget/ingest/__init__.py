"""Loads ads, events and friend links from files.

`sources` opens a file, a reader in `formats` yields its records, `normalise` rewrites their dates
and numbers, and `loading` passes them in batches to a loader: `ads`, `events` or `friends`.
"""
