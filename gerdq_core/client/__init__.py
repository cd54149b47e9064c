"""A client for the service. It needs torch only to take a PyG `Data` or to return a tensor."""

from gerdq_core.client.errors import ApiError, JobFailed, Unreachable, WaitTimeout
from gerdq_core.client.replies.graphs import Graph, LabelSet, ScoreSet
from gerdq_core.client.replies.jobs import Job, JobProgress, Webhook
from gerdq_core.client.replies.labelling import Audit, AuditOutcome, AuditProgress, AuditSummary, ReviewProgress
from gerdq_core.client.replies.models import Alert, Monitor, NamedModel, OutcomesTaken, Predicted, Prediction
from gerdq_core.client.replies.nodes import Neighbour, Node
from gerdq_core.client.results import Results
from gerdq_core.client.service import Client
from gerdq_core.client.webhooks import verify_webhook

__all__ = [
    "Alert",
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
    "Monitor",
    "NamedModel",
    "Neighbour",
    "Node",
    "OutcomesTaken",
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
