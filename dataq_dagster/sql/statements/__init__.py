"""A reader for each kind of statement. Headers are read from tokens, and queries by sqlglot."""
