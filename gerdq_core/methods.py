"""The backbones and calibrators on offer, and what each can do. A new one needs its module and a line here.

Paths are relative to `gerdq_core.backbones` and `gerdq_core.calibrators`, and are imported on first use.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BackboneEntry:
    """Where a backbone is, and what a job may assume of it.

    Attributes:
        members: the backbones whose logits it averages.
        has_gcn: it trains the receptive-field GCN, so it takes the preset's schedule and `max_neighbours`.
        rewards: its loss can be differentiated by edge weight, so it can reward the agent itself.
        smoothed: it keeps smoothed copies of every node's features.
        autograd_bytes: what autograd keeps for each edge row; 0 when it does not run on the whole graph.
    """

    path: str
    members: tuple[str, ...] = ()
    has_gcn: bool = False
    rewards: bool = False
    smoothed: bool = False
    autograd_bytes: int = 0


BACKBONES = {
    "gcn": BackboneEntry("gcn:Gcn", has_gcn=True, rewards=True),
    "sage": BackboneEntry("sage:Sage", autograd_bytes=60),
    "gat": BackboneEntry("gat:Gat", autograd_bytes=400),
    "st-gcn": BackboneEntry("st_gcn:StGcn", autograd_bytes=60),
    "hyperu": BackboneEntry("hyperu:HyperU", autograd_bytes=60),
    "gkde": BackboneEntry("gkde:Gkde", autograd_bytes=60),
    "oodgat": BackboneEntry("oodgat:OodGat", autograd_bytes=400),
    "linear": BackboneEntry("linear:Linear", smoothed=True),
    "gcn+linear": BackboneEntry("blend:Blend", members=("gcn", "linear"), has_gcn=True, smoothed=True),
}
AUTO = ("gcn", "gcn+linear", "linear")
"""The candidates of backbone `auto`. The first is the one to beat, and the only one outside the `default` preset."""

CALIBRATORS = {
    "none": "identity:Identity",
    "temperature": "temperature:Temperature",
    "vector": "vector:Vector",
    "ets": "ets:Ets",
    "cagcn": "cagcn:CaGcn",
    "cagcn-st": "cagcn_st:CaGcnSt",
    "gats": "gats:Gats",
    "gets": "gets:Gets",
    "wats": "wats:Wats",
}


def candidates(backbone: str, preset: str) -> tuple[str, ...]:
    """List the backbones that a job trains. The first also chooses the edge weights."""
    if backbone != "auto":
        return (backbone,)
    return AUTO if preset == "default" else AUTO[:1]
