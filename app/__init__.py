"""The HTTP API, its store and the command line."""
