"""The ads: indexed in memory, edited through the store."""
