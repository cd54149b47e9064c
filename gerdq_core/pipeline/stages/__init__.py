"""The stages of a model. Each holds parameters and never a graph.

`fit` learns, and gives the stage with its values on the training graph, out of fold where they must be. `apply` gives
the values on another graph. `online` prepares a function that gives them for a few new nodes. `state` holds the arrays
that `restore` reads.
"""
