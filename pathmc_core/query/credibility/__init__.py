"""What the data say about whether a causal answer can be believed."""
