"""Files to typed tables, with a receipt of how each was read."""
