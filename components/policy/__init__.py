"""The pieces of the Policies page."""
