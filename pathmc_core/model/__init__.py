"""Terms, families and priors, put together into blocks that can be fitted apart."""
