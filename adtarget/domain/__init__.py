"""Values, their validation and pure rules. No I/O."""
