"""Which lineage holds where an account's log ends. `docs/lineage-rules.md` states the rules by number."""
