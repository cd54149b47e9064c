"""Folds, out-of-fold predictions, and choosing among candidates by them."""
