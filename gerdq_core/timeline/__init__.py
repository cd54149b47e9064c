"""Timelines: fitting on the past as it stood, and predicting forward.

`history` keeps the rule that a prediction as of t reads nothing dated after t. `unrolling` turns a node and a time into
a star: its record, linked to those of its latest neighbours. The rest is fitted on stars, with folds that run forward.
"""
