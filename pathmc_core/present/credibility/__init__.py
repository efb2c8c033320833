"""The checks of a causal claim, as sentences and figures."""
