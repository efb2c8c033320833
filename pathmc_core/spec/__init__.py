"""Text to records: the model language, and the expressions of formulas and rules."""
