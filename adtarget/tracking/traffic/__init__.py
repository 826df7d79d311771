"""The slots that the site asks for: their counts, a sample, and each campaign's losses."""
