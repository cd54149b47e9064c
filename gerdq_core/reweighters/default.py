"""The `default` preset: learn multipliers, and apply them as strongly as held-out labels bear them out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gerdq_core.backbones.base import Backbone
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.progress import Progress, within
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import Choice, Driver, Episode, Reweighting
from gerdq_core.features.arc_properties import ArcProperties
from gerdq_core.features.arcs import Arcs
from gerdq_core.features.inputs import Inputs
from gerdq_core.reweighters import guard
from gerdq_core.reweighters.gerdq import learn_policy
from gerdq_core.reweighters.held_out import HeldOutEnvironment
from gerdq_core.reweighters.kinds import lowered_kinds, sentence
from gerdq_core.reweighters.ladder import LADDER, EdgeStates
from gerdq_core.reweighters.outcome import Reweighted
from gerdq_core.reweighters.policy import Policy
from gerdq_core.reweighters.uniform import UniformSearch
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import Fold
from gerdq_core.selection.racing import leaves_room
from gerdq_core.selection.trained import CrossFitted


@dataclass(frozen=True, eq=False)
class _Learned:
    """A policy, the `rungs` [A] on which each fold's agent left the arcs, and a backbone trained on those weights."""

    policy: Policy
    arcs: Arcs
    rungs: Sequence[IntArray]
    fit: CrossFit
    episodes: tuple[Episode, ...]
    drivers: tuple[Driver, ...]


def reweight(
    inputs: Inputs,
    backbone: Backbone,
    gcn: Gcn,
    folds: Sequence[Fold],
    tested: IntArray,
    config: JobConfig,
    progress: Progress,
    require_room: Callable[[], None] = lambda: None,
) -> Reweighted:
    """Run GERDQ with `gcn` giving the rewards, then choose the weights on which `backbone` does best.

    No fold's labels have a say in the weights that they score. The controls other than `raw` are computed on the
    labelled nodes and on `tested` alone.
    """
    edges, rng = inputs.graph.edges, np.random.default_rng(config.seed)
    uploaded = CrossFit.train(gcn, edges, folds)
    if backbone is gcn and not leaves_room(uploaded.out_of_fold):
        return _as_uploaded(uploaded, config)
    require_room()
    search = UniformSearch.run(gcn, uploaded)
    learned = _learn(inputs, gcn, search, config, rng, progress)
    if backbone is not gcn:
        search = UniformSearch.run(backbone, CrossFit.train(backbone, edges, folds))
        learned = replace(learned, fit=CrossFit.train_apart(backbone, learned.fit.edges, folds))
    learned = _weakened(learned, backbone, search.fits[0])

    fits: dict[Choice, CrossFit] = {
        "none": search.fits[0],
        "learned": learned.fit,
        "uniform": search.nested(lowered=True)[1],
    }
    choice, nested = guard.SELECTOR.select({name: fit.out_of_fold for name, fit in fits.items()})
    progress("training on the chosen weights", 0.75)
    of_arcs = learned.policy.shrinkage.multipliers(learned.policy.starts, learned.rungs)
    if choice == "learned":
        multiplier = learned.arcs.multiplier(of_arcs)
        final = CrossFit.train(backbone, edges.scaled(multiplier), folds)
    else:
        rung = search.best_lowered if choice == "uniform" else 0
        multiplier, final = np.full(len(edges), LADDER[rung], np.float32), search.fits[rung]
    trained = CrossFitted.of(final, judged=fits[choice])

    # The best that the job could have done without a policy, which may be to leave the weights alone.
    plain = fits["uniform"] if choice == "uniform" else search.nested(lowered=False)[1]

    def control(fit: CrossFit, nodes: IntArray | None) -> FloatArray:
        return trained.logits if fit is trained.judged else fit.logits(nodes)

    controls = {"raw": control(fits["none"], None)}
    if config.controls:
        progress("measuring the controls", 0.85)
        controls["uniform"] = control(plain, tested)
        shuffled = edges.scaled(learned.arcs.multiplier(rng.permuted(of_arcs)))
        controls["shuffled"] = CrossFit.train(backbone, shuffled, folds).logits(tested)
        controls["gerdq"] = control(learned.fit, tested)
    kinds = lowered_kinds(inputs.graph, multiplier) if choice == "learned" else ()
    raw, flat, own = (fit.out_of_fold.losses for fit in (fits["none"], plain, learned.fit))
    level = LADDER[search.best_lowered]
    summary = Reweighting(
        applied=choice != "none",
        choice=choice,
        lowered_share=float((edges.pair_multiplier(multiplier) < 1).mean()),
        verdict=guard.verdict(choice, raw, flat, own, level, learned.policy.shrinkage.strength) + sentence(kinds),
        uniform_multiplier=level,
        episodes=learned.episodes,
        drivers=learned.drivers if choice == "learned" else (),
        kinds=kinds,
    )
    saved = learned.policy.state() if choice == "learned" else {}
    return Reweighted(multiplier, summary, trained.with_rows(nested), controls, saved)


def _as_uploaded(fit: CrossFit, config: JobConfig) -> Reweighted:
    """Leave every multiplier at 1, which makes all the controls alike."""
    controls = ("raw", "uniform", "shuffled", "gerdq") if config.controls else ("raw",)
    trained, loss = CrossFitted.of(fit, judged=fit), fit.out_of_fold.losses.mean()
    verdict = f"Keep the uploaded weights: their held-out log loss of {loss:.3f} leaves nothing for a policy to gain."
    summary, ones = Reweighting(False, "none", 0, verdict, None), np.ones(len(fit.edges[0]), np.float32)
    return Reweighted(ones, summary, trained, dict.fromkeys(controls, trained.logits), {})


def _learn(
    inputs: Inputs, gcn: Gcn, search: UniformSearch, config: JobConfig, rng: np.random.Generator, progress: Progress
) -> _Learned:
    """Start each fold from the uniform multiplier that the other folds prefer, and learn a policy from there."""
    progress("describing the edges", 0.22)
    described = ArcProperties.fit(inputs.graph, inputs.described, config.seed, inputs.device)
    starts, start_fit = search.nested(lowered=False)
    edges, states = inputs.graph.edges, EdgeStates(described.values)
    env = HeldOutEnvironment(gcn, edges, states, start_fit, starts, config.gerdq, rng, described.arcs)
    episodes = learn_policy(env, config.gerdq, rng, inputs.device, within(progress, 0.3, 0.75))
    policy = Policy(env.walks, described.state, env.shrinkage)
    return _Learned(policy, described.arcs, env.rungs, env.fit, episodes, policy.drivers(described, rng))


def _weakened(learned: _Learned, backbone: Backbone, uploaded: CrossFit) -> _Learned:
    """Give the policy its strength, and each fold's weights the strength that the other folds would give them."""
    own, raw = learned.fit.out_of_fold, uploaded.out_of_fold.losses
    shrinkage = learned.policy.shrinkage._replace(strength=guard.strength(own.losses, raw))
    policy = replace(learned.policy, shrinkage=shrinkage)
    powers = [guard.strength(own.losses[others], raw[others]) for others in map(own.others, range(len(own.folds)))]
    if min(powers) == 1:
        return replace(learned, policy=policy)
    weighted = [
        uploaded.edges[0].scaled(
            learned.arcs.multiplier(shrinkage._replace(strength=power).multipliers([start], [rungs]))
        )
        for start, rungs, power in zip(policy.starts, learned.rungs, powers, strict=True)
    ]
    return replace(learned, policy=policy, fit=CrossFit.train_apart(backbone, weighted, own.folds))
