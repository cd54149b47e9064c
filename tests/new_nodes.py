"""Taking nodes out of a graph, and giving them back as the rows of a request."""

from dataclasses import replace

import numpy as np


def without(graph, nodes):
    """The graph before `nodes` came."""
    kept = ~np.isin(np.arange(len(graph.node_ids)), nodes)
    position, rows = (np.cumsum(kept) - 1).astype(np.int32), kept[graph.source] & kept[graph.target]
    older = with_rows(graph, rows)
    return replace(
        older,
        node_ids=graph.node_ids[kept],
        source=position[older.source],
        target=position[older.target],
        features=graph.features[kept],
        node_type=None if graph.node_type is None else graph.node_type[kept],
        texts={name: text[kept] for name, text in graph.texts.items()},
    )


def with_rows(graph, rows):
    names = "source", "target", "weight", "edge_type", "edge_features"
    return replace(graph, **{name: value[rows] for name in names if (value := getattr(graph, name)) is not None})


def request(graph, nodes):
    """The rows of `nodes`, whose columns are all numbers, and of their edges."""

    def values(matrix, names, row):
        cells = matrix[[row]].toarray()[0].tolist() if names else ()
        return {name: None if np.isnan(cell) else cell for name, cell in zip(names, cells, strict=True)}

    def typed(codes, names, row):
        return {"type": names[codes[row]]} if names else {}

    rows = [
        {"id": graph.node_ids[k]}
        | values(graph.features, graph.feature_names, k)
        | typed(graph.node_type, graph.node_type_names, k)
        for k in nodes
    ]
    edges = [
        {"source": graph.node_ids[graph.source[k]], "target": graph.node_ids[graph.target[k]]}
        | ({"weight": graph.weight[k]} if (graph.weight != 1).any() else {})
        | values(graph.edge_features, graph.edge_feature_names, k)
        | typed(graph.edge_type, graph.edge_type_names, k)
        for k in np.flatnonzero(np.isin(graph.source, nodes) | np.isin(graph.target, nodes))
    ]
    return rows, edges
