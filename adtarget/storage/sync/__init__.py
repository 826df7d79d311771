"""Keeps what each worker holds in memory in step with the store."""
