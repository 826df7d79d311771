"""Files into ads and events."""
