"""Loads ads, events and friend links from files.

`sources` opens a file, and a reader in `formats` yields its records. `normalise` rewrites their
values as a `FileSchema` directs, and `loading` passes them in batches to a loader: `ads`, `events`
or `friends`. What is particular to one kind of file is in its schema, such as `ad_columns`.
"""
