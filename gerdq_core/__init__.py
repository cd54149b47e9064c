"""Calibrated confidence and reweighted edges for graphs that hold unknown kinds of nodes."""
