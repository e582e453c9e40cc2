"""Whether a change to the warehouse may ship, and the record of what was decided."""
