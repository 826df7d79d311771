"""The two stores, the tables on them, the change feed and secrets."""
