"""What can be asked of a fit: each kind of question as a record, with the function that answers it."""
