"""The `paper` and `reference` presets: one backbone on `train`, and the episode that does best on `val`."""

import numpy as np

from gerdq_core.backbones.base import Backbone, Network, TrainingSplit
from gerdq_core.base.arrays import FloatArray
from gerdq_core.base.progress import Progress
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import Episode, Reweighting
from gerdq_core.data.labels import Supervision
from gerdq_core.features.inputs import Inputs
from gerdq_core.pipeline.trained import Trained, can_learn, fixed_multipliers
from gerdq_core.reweighters import paper
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.episodes import episodes
from gerdq_core.selection.crossfit import make_folds, make_split


def train_as_published(
    inputs: Inputs, backbone: Backbone, supervision: Supervision, config: JobConfig, progress: Progress
) -> Trained:
    edges, lesson = inputs.graph.edges, _lesson(supervision, config.seed)

    def trained_on(multiplier: FloatArray | float) -> tuple[Network, FloatArray]:
        weighted = edges.scaled(multiplier)
        (network,) = backbone.train(weighted, [lesson])
        return network, network.logits(weighted)

    progress("training", 0)
    if not can_learn(config, edges.degree[supervision.labelled]):
        multiplier, reweighting = fixed_multipliers(config, len(edges))
        network, logits = trained_on(multiplier)
        controls = {} if reweighting.applied else {"raw": logits}
        if reweighting.applied and config.controls:
            controls["raw"] = trained_on(1)[1]
        return Trained(logits, lesson.val, lesson.train, controls, [network], multiplier, reweighting)

    rng = np.random.default_rng(config.seed)
    network, raw = trained_on(1)
    states = paper.MeanFeatures(inputs.x, edges)
    env = paper.PaperEnvironment(backbone, network, states, lesson, config.gerdq, rng)
    agent = Agent(states, paper.ACTIONS, config.gerdq, rng, inputs.device)
    history: list[Episode] = []
    for episode in episodes(env, [agent], config.gerdq):
        if not history or episode.held_out_loss < min(earlier.held_out_loss for earlier in history):
            best, network, multiplier, policy = len(history), env.network, env.multiplier.copy(), agent.network.state()
        history.append(episode)
        progress("reweighting", len(history) / (config.gerdq.episodes + 2 * config.controls))

    logits = network.logits(edges.scaled(multiplier))
    controls = {"raw": raw}
    if config.controls:
        controls["uniform"] = trained_on(config.gerdq.low_weight)[1]
        controls["shuffled"] = trained_on(rng.permutation(multiplier))[1]
        controls["gerdq"] = logits
    reweighting = _describe(history, best, config.gerdq.low_weight)
    return Trained(logits, lesson.val, lesson.train, controls, [network], multiplier, reweighting, policy)


def _lesson(supervision: Supervision, seed: int) -> TrainingSplit:
    """The user's `train` and `val`; where either is empty, a third of the labels validate."""
    train, val = supervision.train, supervision.val
    if not len(train) or not len(val):
        fold = make_folds(supervision.y, supervision.labelled, 3, seed)[-1]
        train, val = fold.lesson.train, fold.held_out
    return make_split(supervision.y, train, seed, val)


def _describe(history: list[Episode], best: int, low_weight: float) -> Reweighting:
    share = history[best].lowered_share
    verdict = (
        f"The paper's agent multiplied {share:.0%} of the edges by {low_weight:g} (episode {best + 1} of "
        f"{len(history)}, the best on the validation labels); this preset applies its weights whether or not they "
        "help, so check the comparison rows before using them."
    )
    return Reweighting(share > 0, "learned", share, verdict, low_weight, tuple(history))
