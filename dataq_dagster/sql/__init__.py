"""SQL text in, typed effects out. The only user of sqlglot."""
