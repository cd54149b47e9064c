"""Acting on predictions: audits, what they prove, and what to look at by hand."""

from gerdq_core.guarantees.audit import Audit, answer_audit, draw_audit
from gerdq_core.guarantees.review import review_queue
from gerdq_core.guarantees.sets import prediction_sets
from gerdq_core.guarantees.threshold import Threshold, find_threshold
from gerdq_core.guarantees.unknown import flag_unknown

__all__ = [
    "Audit",
    "Threshold",
    "answer_audit",
    "draw_audit",
    "find_threshold",
    "flag_unknown",
    "prediction_sets",
    "review_queue",
]
