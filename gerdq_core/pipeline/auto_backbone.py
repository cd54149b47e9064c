"""Backbone `auto` under the `default` preset: the GCN, unless the linear model clearly adds to it or beats it."""

from collections.abc import Mapping
from dataclasses import replace

from gerdq_core.backbones.base import Backbone
from gerdq_core.backbones.blend import BlendNetwork
from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import BackboneChoice
from gerdq_core.pipeline.crossfitted import second_opinions
from gerdq_core.pipeline.trained import Trained
from gerdq_core.reweighters.judge import Lead
from gerdq_core.selection.crossfit import CrossFit

STANDARD_ERRORS = 1.5


def choose(losses: Mapping[str, FloatArray]) -> str:
    """Given each held-out node's loss, a later backbone must clearly beat every earlier one."""
    names = list(losses)
    return next(
        name
        for k, name in reversed(list(enumerate(names)))
        if all(Lead.of(losses[name], losses[earlier]).exceeds(STANDARD_ERRORS) for earlier in names[:k])
    )


def challenge(gcn: Trained, linear: Backbone, uploaded: Edges) -> Trained:
    """The edge weights and the controls stay the GCN's. Each fold is judged on weights that its labels never shaped."""
    assert gcn.source is not None
    assert gcn.multiplier is not None
    folds = gcn.source.folds
    rival = CrossFit.train_apart(linear, gcn.source.edges, folds)
    blend = replace(rival, networks=list(map(BlendNetwork, gcn.source.networks, rival.networks)))
    fits = {"gcn": gcn.source, "gcn+linear": blend, "linear": rival}
    losses = {name: fit.losses for name, fit in fits.items()}
    choice = choose(losses)

    logits, networks = gcn.logits.copy(), gcn.networks
    if choice != "gcn":
        final = CrossFit.train(linear, uploaded.scaled(gcn.multiplier), folds)
        logits, networks = final.logits(held_out_from=rival), final.networks
    if choice == "gcn+linear":
        logits, networks = (gcn.logits + logits) / 2, list(map(BlendNetwork, gcn.networks, networks))
    for nodes, rows in second_opinions(fits, choice, choose):
        logits[nodes] = rows
    found = _describe(choice, {name: float(each.mean()) for name, each in losses.items()})
    return replace(gcn, logits=logits, networks=networks, source=fits[choice], backbone=found)


def _describe(choice: str, losses: dict[str, float]) -> BackboneChoice:
    gcn, blend, linear = losses.values()
    verdicts = {
        "gcn": (
            f"The predictions come from the GCN (held-out log loss {gcn:.3f}): neither a linear model on smoothed "
            f"features ({linear:.3f}) nor the average of the two ({blend:.3f}) was clearly the best."
        ),
        "gcn+linear": (
            "The predictions average the GCN with a linear model on smoothed features: that takes held-out log loss "
            f"from {gcn:.3f} to {blend:.3f}. This gain is not due to the edge weights."
        ),
        "linear": (
            f"The predictions come from a linear model on smoothed features: its held-out log loss is {linear:.3f}, "
            f"against {gcn:.3f} for the GCN. This gain is not due to the edge weights."
        ),
    }
    return BackboneChoice(choice, losses, verdicts[choice])
