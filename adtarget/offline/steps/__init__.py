"""The steps of a build. Each adds lookups or a model to the snapshot."""
