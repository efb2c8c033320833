"""What to do: policies over time."""
