"""The evidence for and against a causal reading, and the judge of badges."""
