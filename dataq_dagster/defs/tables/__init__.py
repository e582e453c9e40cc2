"""The published tables as external assets."""
