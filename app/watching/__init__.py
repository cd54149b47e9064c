"""A named model in service: recording what it answers, taking in outcomes, and reviewing it."""
