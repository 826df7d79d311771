"""The build: the ledger into a snapshot."""
