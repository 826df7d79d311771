"""Credits orders to the clicks that earned them."""
