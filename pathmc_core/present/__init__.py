"""Answers as figures, tables, sentences and the report."""
