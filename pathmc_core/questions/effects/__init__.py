"""Who benefits, through what, and the coefficients behind it."""
