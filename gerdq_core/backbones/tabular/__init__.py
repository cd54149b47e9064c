"""Backbones that read a node as one row: its columns, and summaries of its edges, its neighbours and their labels."""
