"""Backbone `auto`: a stack of the candidates that pay for their time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gerdq_core.backbones.base import Backbone
from gerdq_core.backbones.blend import BlendNetwork
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.progress import Progress
from gerdq_core.data.edges import Edges
from gerdq_core.data.findings import BackboneChoice
from gerdq_core.methods import BACKBONES, MOST_TABULAR_CLASSES
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.racing import is_beatable, is_promising, pays, race
from gerdq_core.selection.stacking import Stack
from gerdq_core.selection.trained import CrossFitted

_FEWEST_LABELS = 100
"""With fewer, a tabular backbone has too few rows to split, and no fold could show that it pays."""
Create = Callable[[str, int | None], Backbone]
"""Makes the backbone of a name, with its own number of epochs or a given one."""


@dataclass(frozen=True, eq=False)
class Stacked:
    """The stack, what the report says of it, and each candidate that was cross-fitted."""

    trained: CrossFitted
    choice: BackboneChoice
    members: dict[str, CrossFitted]
    candidates: dict[str, CrossFit]

    def controls(self, nodes: IntArray) -> dict[str, FloatArray]:
        """Give each candidate's logits, on the held-out nodes and on `nodes`."""
        members = {name: each.logits for name, each in self.members.items()}
        return {name: members[name] if name in members else fit.logits(nodes) for name, fit in self.candidates.items()}


def stack_backbones(
    names: Sequence[str], fits: dict[str, CrossFit], first: CrossFitted, create: Create, edges: Edges
) -> Stacked:
    """Stack the `fits` that `try_backbones` kept of `names`. `edges` are the final weights, which `first` has."""
    stack = _stack(fits)

    def on_final_weights(name: str) -> CrossFitted:
        judged = fits[name]
        if name == names[0]:
            return first
        # A tabular backbone reads relative weights, which hardly differ between the folds' multipliers and their mean.
        if BACKBONES[name].tabular or all(np.array_equal(each.weight, edges.weight) for each in judged.edges):
            return CrossFitted.of(CrossFit(judged.folds, judged.networks, [edges] * len(judged.folds)), judged)
        return CrossFitted.of(CrossFit.train(create(name, None), edges, judged.folds), judged)

    members, weights = {name: on_final_weights(name) for name in stack.weights}, np.array([*stack.weights.values()])
    logits = np.average([each.logits for each in members.values()], axis=0, weights=weights).astype(np.float32)
    networks = [each.networks for each in members.values()]
    final = (
        BlendNetwork.by_fold(dict(zip(members, networks, strict=True)), weights) if len(members) > 1 else networks[0]
    )
    nested = [
        BlendNetwork({name: fit.networks[number] for name, fit in fits.items()}, shares)
        for number, shares in enumerate(stack.fold_weights)
    ]
    judged = CrossFit(first.judged.folds, nested, first.judged.edges, stack.out_of_fold.rows)
    trained = CrossFitted(stack.out_of_fold.merged(logits), final, judged)
    return Stacked(trained, _describe(stack, [name for name in names if name not in fits]), members, fits)


def try_backbones(names: Sequence[str], first: CrossFit, create: Create, progress: Progress) -> dict[str, CrossFit]:
    """Cross-fit the candidates in turn, on the first one's folds and weights. Leave out those that cannot pay.

    The first tabular backbone is the cheapest, and stands for the others: they are tried only if it pays.
    """
    fits, rows = {names[0]: first}, first.out_of_fold
    tabular = [name for name in names if BACKBONES[name].tabular]
    suited = len(rows.y) >= _FEWEST_LABELS and rows.rows[0].shape[1] <= MOST_TABULAR_CLASSES
    for number, name in enumerate(names[1:]):
        progress(f"trying {name}", 0.8 * number / (len(names) - 1))
        if name not in tabular:
            fits[name] = CrossFit.train_apart(create(name, None), first.edges, first.folds)
            continue
        stands_for_all, so_far, trial = name == tabular[0], _stack(fits).out_of_fold, BACKBONES[name].trial_epochs
        if not (suited and is_beatable(so_far) if stands_for_all else tabular[0] in fits):
            continue
        if trial and not is_promising(partial(create, name, trial), first.edges, so_far):
            continue
        if (fit := race(create(name, None), first.edges, so_far)) is None:
            continue
        if not stands_for_all or pays(_stack(fits | {name: fit}).out_of_fold, so_far, share=0.01, errors=1):
            fits[name] = fit
    return fits


def _stack(fits: Mapping[str, CrossFit]) -> Stack:
    return Stack({name: fit.out_of_fold for name, fit in fits.items()})


def _describe(stack: Stack, dropped: Sequence[str]) -> BackboneChoice:
    choice = "+".join(stack.weights)
    losses = {name: float(each.losses.mean()) for name, each in stack.candidates.items()}
    figures = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
    if len(stack.weights) == 1:
        verdict = (
            f"The predictions come from {choice}, to which no other backbone added (held-out log loss: {figures})."
        )
    else:
        losses[choice] = float(stack.out_of_fold.losses.mean())
        shares = ", ".join(f"{name} {share:.0%}" for name, share in stack.weights.items())
        verdict = f"The predictions stack {shares}: held-out log loss {losses[choice]:.3f}, against {figures}."
    if choice != next(iter(losses)):
        verdict += f" The edge weights were chosen for {next(iter(losses))}, and that gain is not due to them."
    return BackboneChoice(choice, losses, verdict, stack.weights, tuple(dropped))
