"""Records to arrays: tokens, sparse counts, typed columns and the fields of a mail."""
