"""Keys that callers show, and the secrets that the service signs and hashes with."""
