"""Dagster definitions: thin wiring over the use cases. Importing this package alone does not load Dagster."""
