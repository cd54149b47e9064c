"""How good predictions are, with the uncertainty of each figure. Nothing here draws."""
