"""Coefficients, mediation and the spread of effects, as they are shown."""
