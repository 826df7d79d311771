"""Work on the whole ledger: builds, evaluation, and the reports that need SQL."""
