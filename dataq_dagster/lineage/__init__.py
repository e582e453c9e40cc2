"""Pure rules: what is current, and what follows from it."""
