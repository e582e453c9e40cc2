"""Everything on disk: landed files, generations and state."""
