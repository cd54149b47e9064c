"""The HTTP API, its store and the command line."""

import gc

# Importing the libraries makes millions of objects that stay. With Python's threshold, the collector's walks over them
# take a quarter of the time in which each of the service's processes starts.
gc.set_threshold(100_000)
