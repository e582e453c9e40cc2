"""Measures DataQ on made-up warehouses whose true lineage is known. Run `python -m benchmarks --help`."""
