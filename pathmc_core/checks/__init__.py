"""Checks of a fitted model: predictive checks, leave-one-out scores and sensitivity to the priors."""
