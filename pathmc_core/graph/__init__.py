"""The diagram of a model, and what can be learned under it."""
