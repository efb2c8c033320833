"""The checks of a model as sentences, figures and tables."""
