"""Refusing a job that cannot succeed, before it starts, and without torch."""

from gerdq_core.preflight.checks import check_calibrate, check_gerdq
from gerdq_core.preflight.gpu_memory import estimate_gpu_bytes
from gerdq_core.preflight.memory import require_room
from gerdq_core.preflight.model_checks import check_edges, check_online, check_score, check_scores
from gerdq_core.preflight.workload import Workload

__all__ = [
    "Workload",
    "check_calibrate",
    "check_edges",
    "check_gerdq",
    "check_online",
    "check_score",
    "check_scores",
    "estimate_gpu_bytes",
    "require_room",
]
