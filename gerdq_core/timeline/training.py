"""Fitting a timeline: the folds choose the weights, the stack and the calibrator, and all labels
then train the model.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import softmax

from gerdq_core import calibrators
from gerdq_core.backbones.base import make_split
from gerdq_core.backbones.tabular import boosting
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.progress import Progress, within
from gerdq_core.calibrators.identity import Identity
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.config import JobConfig, TrainingSettings
from gerdq_core.data.findings import BackboneChoice, ColumnImportance, Reweighting
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.open_world.class_mix import match_prior
from gerdq_core.reweighters import fixed
from gerdq_core.selection.folds import Fold
from gerdq_core.selection.out_of_fold import OutOfFold
from gerdq_core.selection.racing import pays
from gerdq_core.selection.stacking import Stack
from gerdq_core.timeline.folds import ForwardFolds
from gerdq_core.timeline.forecaster import Forecaster
from gerdq_core.timeline.learners import LEARNERS, Learner, Linear, Rows, Trees
from gerdq_core.timeline.novelty import Novelty
from gerdq_core.timeline.plan import Plan
from gerdq_core.timeline.scales import Scales
from gerdq_core.timeline.star_graph import StarNetworks, StarReader
from gerdq_core.timeline.unrolling import Stars, Unroller

_TRIAL_STARS, _MOST_STARS = 2500, 30_000
"""The GNN trains on a sample: a small one where it is one candidate among others."""
_SAMPLE = 20_000
_FEWEST_MARKED = 20
_MOST_NAMED = 12


@dataclass(frozen=True, eq=False)
class Trained:
    """A forecaster for each fold's cut, then the one that is served; and the backtest on the rows that were `held_out`.

    `probs`, `raw` and each of `candidates` are [len(held_out), C].
    """

    cuts: list[int]
    forecasters: list[Forecaster]
    calibrator: str
    held_out: IntArray
    probs: FloatArray
    raw: FloatArray
    candidates: dict[str, FloatArray]
    choice: BackboneChoice
    reweighting: Reweighting
    columns: tuple[ColumnImportance, ...]


def train(
    unroller: Unroller,
    rows: TimedLabels,
    marked: TimedLabels,
    prior: FloatArray | None,
    config: JobConfig,
    device: torch.device,
    progress: Progress,
) -> Trained:
    """`rows` have the labels of known classes, in order of time, and `marked` those that say "unknown"."""
    plan, rng = unroller.plan, np.random.default_rng(config.seed)
    forward = ForwardFolds.of(rows, plan.horizon, config.seed)
    folds, is_auto = forward.folds, config.backbone == "auto"
    names = [name for name in LEARNERS if is_auto or name == config.backbone]
    network = "gcn" if is_auto or names else config.backbone
    sample = np.sort(rng.permutation(len(rows))[:_SAMPLE])
    stars = Stars.joined([part for _, part in unroller.in_blocks(rows.node[sample], rows.time[sample])])
    kept, networks = _distinct(stars.rows(stars.present.astype(np.float32))), None
    novelty = Novelty.fit(stars.own, rows.node[sample], plan, rng) if config.open_world else []
    reweighting = fixed.multipliers(config, 0)[1]
    if is_auto or not names or config.reweighter == "gerdq":
        progress("training", 0)
        chosen, among = _sampled(folds, _TRIAL_STARS if names else _MOST_STARS, rng)
        trial = Stars.joined([part for _, part in unroller.in_blocks(rows.node[chosen], rows.time[chosen])])
        settings = (
            config if network == config.backbone or is_auto else replace(config, training=JobConfig.of({}).training)
        )
        fitting = _reader(stars, plan), plan, network, settings, device, within(progress, 0, 0.35)
        networks, reweighting = StarNetworks.fit(trial, rows.y[chosen], among, *fitting)
    del stars

    progress("reading the past", 0.35)
    x, by_network = _design(unroller, rows, folds, kept, networks, is_auto or not names, config, device)
    table = Rows(x, rows.y, rows.time, plan.n_classes)
    learners: dict[str, Sequence[Learner]] = {}
    for name in names:
        progress(f"trying {name}", 0.55 + 0.2 * len(learners))
        learners[name] = LEARNERS[name].fit(
            table, folds, TrainingSettings() if is_auto else config.training, config.seed
        )
    candidates = {
        name: OutOfFold(folds, [fit.logits(x[fold.held_out]) for fit, fold in zip(fits, folds, strict=False)])
        for name, fits in learners.items()
    }
    everyone = candidates | ({network: OutOfFold(folds, by_network)} if by_network else {})
    stack = Stack(candidates or everyone)
    if candidates and by_network and pays((wider := Stack(everyone)).out_of_fold, stack.out_of_fold, 0.005, 2):
        stack = wider
    shares, logits = _shares(stack)

    progress("calibrating", 0.9)
    name = "temperature" if config.calibrator == "auto" else config.calibrator
    kind, y = calibrators.kind_of(name), stack.out_of_fold.y
    assert issubclass(kind, Pointwise)
    others = [stack.out_of_fold.others(k) for k in range(len(folds))]
    # A single fold has no other to be calibrated by, and is reported as it is.
    fitted = [(kind if rest.any() else Identity).learn(logits[rest], y[rest]) for rest in others]
    probs = np.concatenate([each.apply(logits[~rest]) for each, rest in zip(fitted, others, strict=True)])
    offsets = np.zeros(plan.n_classes) if prior is None else match_prior(probs, (~others[-1]).astype(float), prior)
    common = Forecaster(plan, config, kept, {}, networks, 0, shares, kind.learn(logits, y), offsets, novelty, None)
    forecasters = [
        replace(common, learners={name: fits[k] for name, fits in learners.items() if name in shares}, number=k)
        for k in range(len(folds) + 1)
    ]
    if config.open_world and len(marked) >= _FEWEST_MARKED:
        theirs, _ = _design(unroller, marked, (), kept, networks, False, config, device)
        both, is_marked = np.vstack([x, theirs]), np.repeat([0, 1], [len(x), len(theirs)])
        scales = Scales.fit(both)
        forecasters[-1] = replace(
            forecasters[-1], marked=Linear.on(scales, scales.scores(both), is_marked, np.ones(len(both)), 2, 30)
        )
    return Trained(
        forward.cuts,
        forecasters,
        name,
        forward.held_out,
        probs,
        softmax(logits, axis=1),
        {name: softmax(np.concatenate(each.rows) / each.temperature, axis=1) for name, each in everyone.items()},
        _choice(everyone, shares, OutOfFold(folds, [logits])),
        reweighting,
        _importances(learners["trees"][-1], plan, kept) if "trees" in shares else (),  # type: ignore[arg-type]
    )


def _distinct(rows: FloatArray) -> IntArray:
    """List the columns that vary, and of equal ones the first."""
    found: dict[bytes, int] = {}
    for k, column in enumerate(np.nan_to_num(rows, nan=-np.pi).T):
        if (column != np.median(column)).sum() > len(column) // 2000:
            found.setdefault(hashlib.sha256(column.tobytes()).digest(), k)
    return np.array([*found.values()] or [0])


def _reader(stars: Stars, plan: Plan) -> StarReader:
    both = np.vstack(
        [stars.own[: _TRIAL_STARS * 2, plan.heard], stars.near[:: 1 + len(stars) // 1000].reshape(-1, len(plan.heard))]
    )
    near = _distinct(both)
    return StarReader(plan.heard[near], near, Scales.fit(both[:, near]))


def _sampled(folds: Sequence[Fold], most: int, rng: np.random.Generator) -> tuple[IntArray, list[Fold]]:
    """Draw rows from the first fold's training labels and from each held-out period, and give the folds over those."""
    parts = [folds[0].split.train, *(fold.held_out for fold in folds)]
    sizes = [most // 2, *[most // (2 * len(folds))] * len(folds)]
    chosen = np.sort(np.concatenate([rng.permutation(part)[:size] for part, size in zip(parts, sizes, strict=True)]))
    among = []
    for fold in folds:
        held_out, y = np.flatnonzero(np.isin(chosen, fold.held_out)), fold.split.y[chosen]
        split = make_split(y, np.flatnonzero(y >= 0), fold.split.seed)
        among.append(Fold(split, held_out, fold.y[np.isin(fold.held_out, chosen)]))
    return chosen, among


def _design(
    unroller: Unroller,
    rows: TimedLabels,
    folds: Sequence[Fold],
    kept: IntArray,
    networks: StarNetworks | None,
    with_logits: bool,
    config: JobConfig,
    device: torch.device,
) -> tuple[FloatArray, list[FloatArray]]:
    """Give each star's row, and if wanted each fold's network's logits on the rows that it holds out."""
    x, fold_of = np.empty((len(rows), len(kept)), np.float32), np.full(len(rows), -1)
    logits = np.zeros((len(rows), unroller.plan.n_classes), np.float32)
    for number, fold in enumerate(folds if with_logits else ()):
        fold_of[fold.held_out] = number
    for block, stars in unroller.in_blocks(rows.node, rows.time):
        multiplier, numbers = stars.present.astype(np.float32), sorted(set(fold_of[block].tolist()) - {-1})
        if networks:
            multiplier, found = networks.apply(stars, unroller.plan, numbers, config, device)
            for number, each in zip(numbers, found, strict=True):
                logits[block][fold_of[block] == number] = each[fold_of[block] == number]
        x[block] = stars.rows(multiplier)[:, kept]
    return x, [logits[fold.held_out] for fold in folds if with_logits]


def _shares(stack: Stack) -> tuple[dict[str, float], FloatArray]:
    """Go halfway from equal shares to the folds' own, since one period is a poor guide to the next.

    Also give the held-out logits, each fold's under the shares that the other folds choose.
    """
    even = 1 / len(stack.candidates)
    shares = {name: (even + stack.weights.get(name, 0)) / 2 for name in stack.candidates}
    mean = np.mean([np.concatenate(each.rows) for each in stack.candidates.values()], axis=0, dtype=np.float64)
    return shares, (mean + np.concatenate(stack.out_of_fold.rows)) / 2


def _choice(candidates: dict[str, OutOfFold], shares: dict[str, float], stacked: OutOfFold) -> BackboneChoice:
    choice, losses = "+".join(shares), {name: float(each.losses.mean()) for name, each in candidates.items()}
    figures = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
    losses[choice] = float(stacked.losses.mean())
    members = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    verdict = f"The predictions stack {members}: log loss {losses[choice]:.3f} in the backtest, against {figures}."
    return BackboneChoice(choice, losses, verdict, shares)


def _importances(trees: Trees, plan: Plan, kept: IntArray) -> tuple[ColumnImportance, ...]:
    own = [each.subject for each in plan.features]
    names, totals = [*own, *(f"neighbours' {own[k]}" for k in plan.heard)], Counter[str]()
    for k, gain in zip(kept, np.mean([boosting.gains(each) for each in trees.boosters], axis=0), strict=True):
        totals[names[k]] += gain
    return tuple(ColumnImportance(name, float(gain)) for name, gain in totals.most_common(_MOST_NAMED) if gain > 0.01)
