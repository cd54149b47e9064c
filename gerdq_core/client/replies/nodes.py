"""One node among its neighbours: with its prediction, or as an item to label without it."""

from gerdq_core.client.replies.record import Record


class _Described(Record):
    id: str
    type: str | None
    """Null in a graph without types."""
    label: str | None
    """The class that the job was given for this node."""
    attributes: dict[str, str | None]
    """Its own uploaded columns, as text; null for a blank."""


class EdgeRow(Record):
    outgoing: bool
    """Whether the node that was asked for is the row's source."""
    attributes: dict[str, str | None]


class ItemNeighbour(_Described):
    input_weight: float
    """The mean of the rows that name this pair."""
    n_edges: int
    """How many rows do."""
    edges: tuple[EdgeRow, ...]
    """The first few of them, with their own uploaded columns."""


class Item(_Described):
    degree: int
    neighbours: tuple[ItemNeighbour, ...]
    """The heaviest first."""
    next_cursor: str | None


class _Predicted(_Described):
    target: bool
    """False for a type that gets no class: `predicted` is then empty, the rest 0."""
    predicted: str
    confidence: float
    p_unknown: float


class Neighbour(_Predicted, ItemNeighbour):
    multiplier: float
    weight: float


class Node(_Predicted):
    probs: dict[str, float]
    label_used: bool
    p_unknown_estimated: bool
    """False when `p_unknown` is no estimate, as without `open_world`."""
    degree: int
    """All neighbours, listed or not."""
    neighbours: tuple[Neighbour, ...]
    """The most lowered first, and then the heaviest."""
    next_cursor: str | None
