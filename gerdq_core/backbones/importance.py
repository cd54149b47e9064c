"""Which uploaded columns the trees split on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from gerdq_core.backbones.base import Network
from gerdq_core.backbones.blend import BlendNetwork
from gerdq_core.backbones.tabular.design import Design
from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import ColumnImportance

_MOST_NAMED = 12
_LEAST_SHARE = 0.01


@runtime_checkable
class HasGains(Protocol):
    design: Design

    def gains(self) -> FloatArray:
        """Give each kept summary's share of the drop in training loss."""


def column_importances(networks: Sequence[Network], edges: Edges) -> tuple[ColumnImportance, ...]:
    """Sum the gains by uploaded column, over the folds and the members that have trees; the largest first."""
    totals: Counter[str] = Counter()
    for network in _with_gains(networks):
        for name, gain in zip(network.design.names(edges), network.gains(), strict=True):
            totals[name] += gain
    whole = totals.total()
    largest = [(name, gain) for name, gain in totals.most_common(_MOST_NAMED) if gain > _LEAST_SHARE * whole]
    return tuple(ColumnImportance(name, float(gain / whole)) for name, gain in largest)


def _with_gains(networks: Sequence[Network]) -> Iterator[HasGains]:
    for network in networks:
        members = network.members.values() if isinstance(network, BlendNetwork) else [network]
        yield from (member for member in members if isinstance(member, HasGains))
