"""The JSON routes. Those under /v1 need a key."""
