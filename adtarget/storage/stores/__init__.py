"""A small wide-column interface. HBase defines its behaviour, and SQLite imitates it."""
