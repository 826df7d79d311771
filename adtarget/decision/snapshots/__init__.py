"""Snapshots: the immutable results of builds, published, copied and swapped in."""
