"""Getting queued jobs to a worker, and again after a fault."""
