"""Follows the columns of a parsed query back to the tables that it reads."""
