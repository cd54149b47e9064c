"""The three jobs, from a graph and its labels to a result. `stages` holds the steps, and their order."""

from gerdq_core.pipeline.jobs import run_calibrate, run_gerdq, run_score, warm_up

__all__ = ["run_calibrate", "run_gerdq", "run_score", "warm_up"]
