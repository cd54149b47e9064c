"""`gerdq benchmark`: the paper's tables and ours, and a ranking of the methods on a user's graph."""
