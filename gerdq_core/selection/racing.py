"""Dropping a candidate for the stack as soon as it shows that it cannot pay for its time."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import entr

from gerdq_core.backbones.base import Backbone, Network
from gerdq_core.data.edges import Edges
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.out_of_fold import OutOfFold
from gerdq_core.selection.selector import Lead
from gerdq_core.selection.stacking import stacking_weights

_FAR_BEHIND = 1.15
"""A candidate with this many times the stack's log loss seldom adds to it."""
_LEAST_GAIN = 0.005
"""Of the log loss of guessing by the class mix. Where the stack is all but perfect, halving its loss gains nothing."""
_LITTLE_LOSS, _LITTLE_SHARE = 0.04, 0.05
"""In nats, and as a share of the loss of guessing, which is small itself where one class is rare."""
_UNSEEN_LOSS = 15
"""What the labels may have missed by chance: three errors, of five nats each."""
_FEWEST_FOR_A_TRIAL = 500
"""With fewer labels, one fold seldom tells a gain from chance."""


def race(backbone: Backbone, edges: Sequence[Edges], stack: OutOfFold) -> CrossFit | None:
    """Cross-fit fold after fold, and give up once the backbone is clearly and far behind the stack so far."""
    networks: list[Network] = []
    rows = []
    for count, (fold, weighted) in enumerate(zip(stack.folds, edges, strict=True), start=1):
        networks += backbone.train(weighted, [fold.split])
        rows.append(networks[-1].logits(weighted, fold.held_out))
        own, rival = OutOfFold(stack.folds[:count], rows).losses, _first(stack, count).losses
        if count < len(edges) and Lead.of(_FAR_BEHIND * rival, own).exceeds(1):
            return None
    return CrossFit(stack.folds, networks, edges, rows)


def is_promising(create_brief: Callable[[], Backbone], edges: Sequence[Edges], stack: OutOfFold) -> bool:
    """Tell whether a briefly trained backbone already adds much to the stack, on the first fold."""
    fold, rival = stack.folds[0], _first(stack, 1)
    if len(stack.y) < _FEWEST_FOR_A_TRIAL:
        return False
    rows = create_brief().train(edges[0], [fold.split])[0].logits(edges[0], fold.held_out)
    both = np.array([rival.rows[0], rows], np.float64)
    joined = OutOfFold([fold], [np.tensordot(stacking_weights(both, fold.y), both, 1)])
    return pays(joined, rival, share=0.03, errors=2)


def pays(new: OutOfFold, old: OutOfFold, share: float, errors: float) -> bool:
    """Tell whether the log loss fell by that share, by that many standard errors, and by enough to matter."""
    lead = Lead.of(new.losses, old.losses)
    return lead.exceeds(errors) and lead.mean > max(share * old.losses.mean(), _least_gain(old))


def is_beatable(stack: OutOfFold) -> bool:
    """Tell whether enough loss is left for any candidate to pay, even a perfect one."""
    return bool(stack.losses.mean() > _least_gain(stack)) and leaves_room(stack)


def leaves_room(held_out: OutOfFold) -> bool:
    """Tell whether anything is to be gained. Nothing is where many labels show that hardly any loss is left."""
    losses = held_out.losses
    most = losses.mean() + 2 * losses.std() / np.sqrt(len(losses)) + _UNSEEN_LOSS / len(losses)
    return bool(most > min(_LITTLE_LOSS, _LITTLE_SHARE * _guessing(held_out)))


def _least_gain(stack: OutOfFold) -> float:
    return _LEAST_GAIN * _guessing(stack)


def _guessing(stack: OutOfFold) -> float:
    return float(entr(np.bincount(stack.y) / len(stack.y)).sum())


def _first(whole: OutOfFold, count: int) -> OutOfFold:
    return OutOfFold(whole.folds[:count], whole.rows[:count])
