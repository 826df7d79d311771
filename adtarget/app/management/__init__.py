"""Reads and changes the catalogue on behalf of an API key, by the rules of its role.

Every method takes the key first. Nothing here knows of HTTP, so the API, the console and the
commands share it.
"""
