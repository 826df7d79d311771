"""Batch work: the ledger as Parquet, and SQL over it on DuckDB or Spark."""
