"""The one propagation engine, and the questions that are answered with it."""
