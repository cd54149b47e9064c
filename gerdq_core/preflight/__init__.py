"""Refusing a job that cannot succeed, before it starts, and without torch."""

from gerdq_core.preflight.checks import check_calibrate, check_gerdq, check_score

__all__ = ["check_calibrate", "check_gerdq", "check_score"]
