"""The `default` preset: a backbone for each fold, on multipliers that have earned their place."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gerdq_core.backbones.base import Backbone
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray, State
from gerdq_core.base.progress import Progress, within
from gerdq_core.config import DEFAULT_GCN, JobConfig, TrainingSettings
from gerdq_core.data.findings import Choice, Driver, Episode, Reweighting
from gerdq_core.data.labels import Supervision
from gerdq_core.features.edge_properties import describe
from gerdq_core.features.inputs import Inputs
from gerdq_core.pipeline.trained import Trained, can_learn, fixed_multipliers
from gerdq_core.reweighters import judge, policy
from gerdq_core.reweighters.held_out import HeldOutEnvironment
from gerdq_core.reweighters.ladder import LADDER, EdgeStates
from gerdq_core.reweighters.uniform import UniformSearch
from gerdq_core.selection.crossfit import CrossFit, Fold, make_folds

Name = TypeVar("Name", bound=str)


@dataclass(frozen=True, eq=False)
class _Contest:
    """The job's backbone under each choice. No fold's labels had a say in the weights that they score."""

    fits: dict[Choice, CrossFit]
    uniform: float
    uniform_fit: CrossFit
    learned: FloatArray
    episodes: tuple[Episode, ...]
    drivers: tuple[Driver, ...]
    policy: State


def train_crossfitted(
    inputs: Inputs,
    backbone: Backbone,
    supervision: Supervision,
    tested: IntArray,
    config: JobConfig,
    progress: Progress,
) -> Trained:
    """The controls, but for `raw`, are computed on the labelled nodes and on `tested` alone."""
    edges, labelled = inputs.graph.edges, supervision.labelled
    folds = make_folds(supervision.y, labelled, config.training.folds, config.seed)
    progress("training", 0)
    if not can_learn(config, edges.degree[labelled]):
        multiplier, reweighting = fixed_multipliers(config, len(edges))
        fit = CrossFit.train(backbone, edges.scaled(multiplier), folds)
        logits = fit.logits()
        controls = {} if reweighting.applied else {"raw": logits}
        if reweighting.applied and config.controls:
            controls["raw"] = CrossFit.train(backbone, edges, folds).logits()
        return Trained(logits, labelled, labelled[:0], controls, fit.networks, multiplier, reweighting, source=fit)

    rng = np.random.default_rng(config.seed)
    contest = _hold_contest(inputs, backbone, folds, len(supervision.classes), config, rng, within(progress, 0, 0.75))
    losses = {name: fit.losses for name, fit in contest.fits.items()}
    choice = judge.choose(losses)
    progress("training on the chosen weights", 0.75)
    if choice == "learned":
        multiplier, final = contest.learned, CrossFit.train(backbone, edges.scaled(contest.learned), folds)
    elif choice == "uniform":
        multiplier, final = np.full(len(edges), contest.uniform, np.float32), contest.uniform_fit
    else:
        multiplier, final = np.ones(len(edges), np.float32), contest.fits["none"]
    logits = final.logits(held_out_from=contest.fits[choice])

    def control(name: Choice, nodes: IntArray | None) -> FloatArray:
        return logits if name == choice else contest.fits[name].logits(nodes)

    controls = {"raw": control("none", None)}
    if config.controls:
        progress("measuring the controls", 0.85)
        shuffled = CrossFit.train(backbone, edges.scaled(rng.permutation(contest.learned)), folds)
        controls["uniform"] = control("uniform", tested)
        controls["shuffled"] = shuffled.logits(tested)
        controls["gerdq"] = control("learned", tested)
    reweighting = Reweighting(
        applied=choice != "none",
        choice=choice,
        lowered_share=float((multiplier < 1).mean()),
        verdict=judge.verdict(choice, losses, contest.uniform),
        uniform_multiplier=contest.uniform,
        episodes=contest.episodes,
        drivers=contest.drivers if choice == "learned" else (),
    )
    logits = logits.copy()
    for nodes, rows in second_opinions(contest.fits, choice):
        logits[nodes] = rows
    saved, source = contest.policy if choice == "learned" else {}, contest.fits[choice]
    return Trained(logits, labelled, labelled[:0], controls, final.networks, multiplier, reweighting, saved, source)


def _hold_contest(
    inputs: Inputs,
    backbone: Backbone,
    folds: Sequence[Fold],
    n_classes: int,
    config: JobConfig,
    rng: np.random.Generator,
    progress: Progress,
) -> _Contest:
    """A GCN always rewards the agent, being cheap to train and to differentiate; the job's backbone judges."""
    edges = inputs.graph.edges
    if isinstance(backbone, Gcn):
        gcn = backbone
    else:
        gcn = Gcn(inputs.described, n_classes, TrainingSettings(**DEFAULT_GCN), inputs.device)
    search = UniformSearch.run(gcn, edges, folds)
    progress("describing the edges", 0.3)
    properties, description = describe(edges, inputs.described, config.seed, inputs.device)
    starts, start_fit = search.nested(lowered=False)
    env = HeldOutEnvironment(gcn, edges, EdgeStates(properties), start_fit, starts, config.gerdq, rng)
    episodes = policy.learn(env, config.gerdq, rng, inputs.device, within(progress, 0.4, 1))

    learned_fit = env.fit
    if backbone is not gcn:
        search = UniformSearch.run(backbone, edges, folds)
        learned_fit = CrossFit.train_apart(backbone, env.fit.edges, folds)
    strength = judge.strength(learned_fit.losses, search.fits[0].losses)
    if strength < 1:
        tempered = [edges.scaled(env.states.multipliers([rungs]) ** strength) for rungs in env.rungs]
        learned_fit = CrossFit.train_apart(backbone, tempered, folds)
    learned = policy.Policy(env.walks, description, strength)
    return _Contest(
        fits={"none": search.fits[0], "uniform": search.nested(lowered=True)[1], "learned": learned_fit},
        uniform=LADDER[search.best_lowered],
        uniform_fit=search.fits[search.best_lowered],
        learned=env.states.multipliers(env.rungs) ** strength,
        episodes=episodes,
        drivers=learned.drivers(properties, rng),
        policy=learned.state(),
    )


def second_opinions(
    fits: Mapping[Name, CrossFit], choice: Name, choose: Callable[[Mapping[Any, FloatArray]], Any] = judge.choose
) -> list[tuple[IntArray, FloatArray]]:
    """The winner's held-out rows flatter it, since they picked it. So each fold takes the other folds' pick.

    Returns the nodes of each fold where that differs, with their logits on the winner's scale.
    """
    opinions = []
    for number, fold in enumerate(fits[choice].folds):
        others = fits[choice].others(number)
        pick = choose({name: fit.losses[others] for name, fit in fits.items()})
        if pick != choice:
            scale = fits[choice].temperature / fits[pick].temperature
            opinions.append((fold.held_out, scale * fits[pick].held_out_logits[number]))
    return opinions
