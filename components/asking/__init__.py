"""The forms of the Predictions, Contrasts and Slopes pages."""
