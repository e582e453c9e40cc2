"""Rewrites valid SQL that sqlglot rejects or misreads into SQL with the same lineage that it reads well."""
