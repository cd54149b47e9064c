"""The `paper` and `reference` presets: one backbone on `train`, and the episode that does best on `val`."""

import numpy as np

from gerdq_core.backbones.base import Backbone, TrainingSplit, make_split
from gerdq_core.base.progress import Progress
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import Episode, Reweighting
from gerdq_core.data.labels import Supervision
from gerdq_core.features.inputs import Inputs
from gerdq_core.reweighters import paper
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.gerdq import episodes
from gerdq_core.reweighters.outcome import Reweighted
from gerdq_core.selection.folds import make_folds
from gerdq_core.selection.trained import Holdout


def reweight(
    inputs: Inputs, backbone: Backbone, split: TrainingSplit, config: JobConfig, progress: Progress
) -> Reweighted:
    """Run the paper's episodes, and keep the weights and the network of the best."""
    edges, rng = inputs.graph.edges, np.random.default_rng(config.seed)
    raw = Holdout.train(backbone, edges, split)
    states = paper.MeanFeatures(inputs.x, edges)
    env = paper.PaperEnvironment(backbone, raw.networks[0], states, split, config.gerdq, rng)
    agent = Agent(states, paper.ACTIONS, config.gerdq, rng, inputs.device)
    history: list[Episode] = []
    for episode in episodes(env, [agent], config.gerdq):
        if not history or episode.held_out_loss < min(earlier.held_out_loss for earlier in history):
            best, network, multiplier, policy = len(history), env.network, env.multiplier.copy(), agent.network.state()
        history.append(episode)
        progress("reweighting", len(history) / (config.gerdq.episodes + 2 * config.controls))

    logits = network.logits(edges.scaled(multiplier))
    controls = {"raw": raw.logits}
    if config.controls:
        controls["uniform"] = Holdout.train(backbone, edges.scaled(config.gerdq.low_weight), split).logits
        controls["shuffled"] = Holdout.train(backbone, edges.scaled(rng.permutation(multiplier)), split).logits
        controls["gerdq"] = logits
    reweighting = _describe(history, best, config.gerdq.low_weight)
    return Reweighted(multiplier, reweighting, Holdout(logits, split.val, split.train, [network]), controls, policy)


def training_split(supervision: Supervision, seed: int) -> TrainingSplit:
    """Take the user's `train` and `val`; where either is empty, a third of the labels validate."""
    train, val = supervision.train, supervision.val
    if not len(train) or not len(val):
        fold = make_folds(supervision.y, supervision.labelled, 3, seed)[-1]
        train, val = fold.split.train, fold.held_out
    return make_split(supervision.y, train, seed, val)


def _describe(history: list[Episode], best: int, low_weight: float) -> Reweighting:
    share = history[best].lowered_share
    verdict = (
        f"The paper's agent multiplied {share:.0%} of the edges by {low_weight:g} (episode {best + 1} of "
        f"{len(history)}, the best on the validation labels); this preset applies its weights whether or not they "
        "help, so check the comparison rows before using them."
    )
    return Reweighting(share > 0, "learned", share, verdict, low_weight, tuple(history))
