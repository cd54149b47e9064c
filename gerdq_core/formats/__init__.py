"""Readers that turn users' files into graphs, labels and scores.

An upload goes from `readers` or `versions` through `files` (bytes to tables), `columns` (what each column is) and
`assembly` (tables to a graph), which all read cells with `values`. They share `upload` (options, limits and results),
`reading` (one upload's warnings and questions), `table` and `names`.
"""

from gerdq_core.formats.readers import (
    read_answers,
    read_graph,
    read_label_upload,
    read_score_upload,
)
from gerdq_core.formats.reading import Glimpse, glimpse
from gerdq_core.formats.upload import (
    PARTS,
    UNSORTED,
    Choice,
    ColumnUse,
    Dataset,
    FileUse,
    LabelUpload,
    Limits,
    Options,
    Question,
    ScoreUpload,
    Source,
)

__all__ = [
    "PARTS",
    "UNSORTED",
    "Choice",
    "ColumnUse",
    "Dataset",
    "FileUse",
    "Glimpse",
    "LabelUpload",
    "Limits",
    "Options",
    "Question",
    "ScoreUpload",
    "Source",
    "glimpse",
    "read_answers",
    "read_graph",
    "read_label_upload",
    "read_score_upload",
]
