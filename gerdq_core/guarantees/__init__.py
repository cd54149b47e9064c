"""Acting on predictions: audits, what they prove, and what to look at by hand."""

from gerdq_core.guarantees.audit import Audit, answer_audit, draw_audit, extend_audit
from gerdq_core.guarantees.evidence import Evidence
from gerdq_core.guarantees.relabelling import add_answers
from gerdq_core.guarantees.review import review_queue
from gerdq_core.guarantees.sets import prediction_sets
from gerdq_core.guarantees.threshold import Threshold, accepted_nodes, find_threshold
from gerdq_core.guarantees.unknown import flag_unknown

__all__ = [
    "Audit",
    "Evidence",
    "Threshold",
    "accepted_nodes",
    "add_answers",
    "answer_audit",
    "draw_audit",
    "extend_audit",
    "find_threshold",
    "flag_unknown",
    "prediction_sets",
    "review_queue",
]
