"""Work on the whole store: checking, repairing, exporting and restoring."""
