"""Backbone selection for `auto`: the GCN, unless the linear model clearly adds to it or beats it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from gerdq_core.backbones.base import Backbone
from gerdq_core.backbones.blend import BlendNetwork
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import BackboneChoice
from gerdq_core.methods import BACKBONES
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.selector import Selector
from gerdq_core.selection.trained import CrossFitted

SELECTOR = Selector(over_baseline=1.5, over_contender=1.5, over_loser=1.5)


def select_backbone(
    names: Sequence[str], first: CrossFitted, create: Callable[[str], Backbone], edges: Edges
) -> tuple[CrossFitted, BackboneChoice]:
    """Choose among the named backbones, of which the first is trained already, and train the winner on `edges`."""
    folds, backbone = first.judged.folds, cache(create)

    @cache
    def judged(name: str) -> CrossFit:
        if members := BACKBONES[name].members:
            return replace(first.judged, networks=BlendNetwork.by_fold({m: judged(m).networks for m in members}))
        return first.judged if name == names[0] else CrossFit.train_apart(backbone(name), first.judged.edges, folds)

    def trained(name: str) -> CrossFitted:
        if members := {member: trained(member) for member in BACKBONES[name].members}:
            networks = BlendNetwork.by_fold({member: each.networks for member, each in members.items()})
            return CrossFitted(np.mean([each.logits for each in members.values()], axis=0), networks, judged(name))
        return first if name == names[0] else CrossFitted.of(CrossFit.train(backbone(name), edges, folds), judged(name))

    choice, nested = SELECTOR.select({name: judged(name).out_of_fold for name in names})
    losses = {name: float(judged(name).out_of_fold.losses.mean()) for name in names}
    return trained(choice).with_rows(nested), BackboneChoice(choice, losses, _verdict(choice, losses))


def _verdict(choice: str, losses: dict[str, float]) -> str:
    figures = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
    if choice == next(iter(losses)):
        return (
            f"The predictions come from {choice}, which no other backbone clearly beat (held-out log loss: {figures})."
        )
    return (
        f"The predictions come from {choice} (held-out log loss: {figures}). This gain is not due to the edge weights."
    )
