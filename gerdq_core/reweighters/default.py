"""The `default` preset: learn multipliers, and apply them only where they beat the uploaded and a uniform weight."""

from collections.abc import Mapping, Sequence

import numpy as np

from gerdq_core.backbones.base import Backbone
from gerdq_core.backbones.gcn import Gcn
from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.progress import Progress, within
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import Choice, Reweighting
from gerdq_core.features.arc_properties import ArcProperties
from gerdq_core.features.inputs import Inputs
from gerdq_core.reweighters.gerdq import learn_policy
from gerdq_core.reweighters.held_out import HeldOutEnvironment
from gerdq_core.reweighters.kinds import lowered_kinds, sentence
from gerdq_core.reweighters.ladder import LADDER, EdgeStates
from gerdq_core.reweighters.outcome import Reweighted
from gerdq_core.reweighters.policy import Policy
from gerdq_core.reweighters.uniform import UniformSearch
from gerdq_core.selection.crossfit import CrossFit
from gerdq_core.selection.folds import Fold
from gerdq_core.selection.selector import Lead, Selector
from gerdq_core.selection.trained import CrossFitted

SELECTOR = Selector(over_baseline=1.5, over_contender=0.5)
"""Any change must clearly beat the uploaded weights, which are the safe choice."""
_TO_TRUST = 2.5
"""A smaller lead, in standard errors, comes by chance on about one clean graph in five."""


def reweight(
    inputs: Inputs,
    backbone: Backbone,
    gcn: Gcn,
    folds: Sequence[Fold],
    tested: IntArray,
    config: JobConfig,
    progress: Progress,
) -> Reweighted:
    """Run GERDQ with `gcn` giving the rewards, then choose the weights on which `backbone` does best.

    No fold's labels have a say in the weights that they score. The controls other than `raw` are computed on the
    labelled nodes and on `tested` alone.
    """
    edges, rng = inputs.graph.edges, np.random.default_rng(config.seed)

    # Start each fold from the best uniform multiplier, and learn a policy from there.
    search = UniformSearch.run(gcn, edges, folds)
    progress("describing the edges", 0.22)
    described = ArcProperties.fit(inputs.graph, inputs.described, config.seed, inputs.device)
    starts, start_fit = search.nested(lowered=False)
    arcs, states = described.arcs, EdgeStates(described.values)
    env = HeldOutEnvironment(gcn, edges, states, start_fit, starts, config.gerdq, rng, arcs)
    episodes = learn_policy(env, config.gerdq, rng, inputs.device, within(progress, 0.3, 0.75))

    # Train the job's backbone on each candidate's weights.
    learned_fit = env.fit
    if backbone is not gcn:
        search = UniformSearch.run(backbone, edges, folds)
        learned_fit = CrossFit.train_apart(backbone, env.fit.edges, folds)
    policy = Policy(env.walks, described.state, strength(learned_fit.out_of_fold.losses, search.losses(0)))
    if policy.strength < 1:
        learned_fit = CrossFit.train_apart(backbone, env.weighted(policy.strength), folds)
    uniform, learned = LADDER[search.best_lowered], env.states.multipliers(env.rungs) ** policy.strength
    fits: dict[Choice, CrossFit] = {
        "none": search.fits[0],
        "uniform": search.nested(lowered=True)[1],
        "learned": learned_fit,
    }
    drivers = policy.drivers(described, rng)

    # Select one, and train on it.
    choice, nested = SELECTOR.select({name: fit.out_of_fold for name, fit in fits.items()})
    progress("training on the chosen weights", 0.75)
    if choice == "learned":
        multiplier = arcs.multiplier(learned)
        final = CrossFit.train(backbone, edges.scaled(multiplier), folds)
    else:
        rung = search.best_lowered if choice == "uniform" else 0
        multiplier, final = np.full(len(edges), LADDER[rung], np.float32), search.fits[rung]
    trained = CrossFitted.of(final, judged=fits[choice])

    def control(name: Choice, nodes: IntArray | None) -> FloatArray:
        return trained.logits if name == choice else fits[name].logits(nodes)

    controls = {"raw": control("none", None)}
    if config.controls:
        progress("measuring the controls", 0.85)
        controls["uniform"] = control("uniform", tested)
        shuffled = edges.scaled(arcs.multiplier(rng.permutation(learned)))
        controls["shuffled"] = CrossFit.train(backbone, shuffled, folds).logits(tested)
        controls["gerdq"] = control("learned", tested)
    kinds = lowered_kinds(inputs.graph, multiplier) if choice == "learned" else ()
    summary = Reweighting(
        applied=choice != "none",
        choice=choice,
        lowered_share=float((edges.pair_multiplier(multiplier) < 1).mean()),
        verdict=_verdict(choice, fits, uniform) + sentence(kinds),
        uniform_multiplier=uniform,
        episodes=episodes,
        drivers=drivers if choice == "learned" else (),
        kinds=kinds,
    )
    saved = policy.state() if choice == "learned" else {}
    return Reweighted(multiplier, summary, trained.with_rows(nested), controls, saved)


def strength(learned: FloatArray, uploaded: FloatArray) -> float:
    """Choose the power to raise the learned multipliers to, from the held-out losses: a half after a narrow win.

    Near the best weights the loss is flat, so half the step keeps most of a real gain and undoes most of a false one.
    """
    lead = Lead.of(learned, uploaded)
    return 0.5 if lead.exceeds(SELECTOR.over_baseline) and not lead.exceeds(_TO_TRUST) else 1.0


def _verdict(choice: Choice, fits: Mapping[Choice, CrossFit], uniform: float) -> str:
    raw, flat, learned = (fit.out_of_fold.losses.mean() for fit in fits.values())
    if choice == "learned":
        return (
            f"Use the downloaded weights: on labels that never rewarded it, the policy has log loss {learned:.3f}, "
            f"against {raw:.3f} for the uploaded weights and {flat:.3f} for the best uniform multiplier."
        )
    if choice == "uniform":
        return (
            f"Every edge was multiplied by {uniform:g}: that takes held-out log loss from {raw:.3f} to {flat:.3f}, "
            f"and the learned policy ({learned:.3f}) did not clearly do better."
        )
    return (
        f"Keep the uploaded weights: neither the learned policy (held-out log loss {learned:.3f}) nor a uniform "
        f"multiplier ({flat:.3f}) clearly beat them ({raw:.3f}), so every multiplier is 1."
    )
