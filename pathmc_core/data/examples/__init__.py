"""Example tables: two public studies, and generated data whose truth is known."""
