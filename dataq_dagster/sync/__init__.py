"""The use cases that write the store."""
