"""A client for the service. It needs torch only to take a PyG `Data` or to return a tensor."""

from gerdq_core.client.errors import ApiError, JobFailed, Unreachable, WaitTimeout
from gerdq_core.client.records import (
    Audit,
    AuditOutcome,
    Graph,
    Job,
    JobProgress,
    LabelSet,
    Neighbour,
    Node,
    ScoreSet,
)
from gerdq_core.client.results import Results
from gerdq_core.client.service import Client

__all__ = [
    "ApiError",
    "Audit",
    "AuditOutcome",
    "Client",
    "Graph",
    "Job",
    "JobFailed",
    "JobProgress",
    "LabelSet",
    "Neighbour",
    "Node",
    "Results",
    "ScoreSet",
    "Unreachable",
    "WaitTimeout",
]
