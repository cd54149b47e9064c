"""Graphs, labels and predictions as plain arrays. Only `pyg` imports torch."""
