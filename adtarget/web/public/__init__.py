"""The routes that browsers call with no key."""
