"""Readers that turn users' files into graphs, labels and scores."""

from gerdq_core.formats.readers import (
    read_answers,
    read_graph,
    read_label_upload,
    read_labels,
    read_score_upload,
    read_scores,
)
from gerdq_core.formats.upload import (
    PARTS,
    Choice,
    ColumnUse,
    Dataset,
    LabelUpload,
    Limits,
    Options,
    Question,
    ScoreUpload,
    Source,
)

__all__ = [
    "PARTS",
    "Choice",
    "ColumnUse",
    "Dataset",
    "LabelUpload",
    "Limits",
    "Options",
    "Question",
    "ScoreUpload",
    "Source",
    "read_answers",
    "read_graph",
    "read_label_upload",
    "read_labels",
    "read_score_upload",
    "read_scores",
]
