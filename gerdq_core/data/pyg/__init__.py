"""Reading a PyG `Data` or `HeteroData`."""

from gerdq_core.data.pyg.graph import graph_of
from gerdq_core.data.pyg.labels import class_names_of, has_labels, labels_of, node_rows, scores_of, single_score_of
from gerdq_core.data.pyg.spans import by_edge_type, by_node_type, is_hetero

__all__ = [
    "by_edge_type",
    "by_node_type",
    "class_names_of",
    "graph_of",
    "has_labels",
    "is_hetero",
    "labels_of",
    "node_rows",
    "scores_of",
    "single_score_of",
]
