"""The only code that knows row keys and columns."""
