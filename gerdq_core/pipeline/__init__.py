"""The three jobs, from a graph and its labels to a result. This is the one place that orders the steps."""

from gerdq_core.pipeline.jobs import run_calibrate, run_gerdq, warm_up
from gerdq_core.pipeline.scoring import run_score

__all__ = ["run_calibrate", "run_gerdq", "run_score", "warm_up"]
