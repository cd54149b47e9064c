"""A client for the service. It needs torch only to take a PyG `Data` or to return a tensor."""

from gerdq_core.client.errors import ApiError, JobFailed, Unreachable, WaitTimeout
from gerdq_core.client.records import (
    Audit,
    AuditOutcome,
    AuditProgress,
    AuditSummary,
    Graph,
    Job,
    JobProgress,
    LabelSet,
    NamedModel,
    Neighbour,
    Node,
    Predicted,
    Prediction,
    ReviewProgress,
    ScoreSet,
    Webhook,
)
from gerdq_core.client.results import Results
from gerdq_core.client.service import Client
from gerdq_core.client.webhooks import verify_webhook

__all__ = [
    "ApiError",
    "Audit",
    "AuditOutcome",
    "AuditProgress",
    "AuditSummary",
    "Client",
    "Graph",
    "Job",
    "JobFailed",
    "JobProgress",
    "LabelSet",
    "NamedModel",
    "Neighbour",
    "Node",
    "Predicted",
    "Prediction",
    "Results",
    "ReviewProgress",
    "ScoreSet",
    "Unreachable",
    "WaitTimeout",
    "Webhook",
    "verify_webhook",
]
