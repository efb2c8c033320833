"""From a table and the roles of its columns to the estimator that suits how the treatment was decided."""
