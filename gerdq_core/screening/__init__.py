"""Finds what would make a job confidently wrong, before anything is fitted."""

from gerdq_core.screening.columns import leaking_columns, without
from gerdq_core.screening.labels import check_edges_alike, check_unseen

__all__ = ["check_edges_alike", "check_unseen", "leaking_columns", "without"]
