"""The default policy as a whole: learning it, explaining it, and applying it to a graph that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from gerdq_core.arrays import FloatArray, Matrix, State, nest, unnest
from gerdq_core.config import GerdqSettings
from gerdq_core.crossfit import Fold
from gerdq_core.edges import Edges
from gerdq_core.findings import Driver, Episode
from gerdq_core.operators import CPU
from gerdq_core.progress import Progress
from gerdq_core.reweighters.agent import Agent
from gerdq_core.reweighters.description import FAMILIARITY, LABEL_FREE, Description
from gerdq_core.reweighters.episodes import episodes
from gerdq_core.reweighters.held_out import HeldOutEnvironment
from gerdq_core.reweighters.ladder import MOVES, EdgeStates, Walk, pooled
from gerdq_core.reweighters.q_network import QNetwork

_EXPLAINED_EDGES = 4000


def describe_edges(
    edges: Edges, x: Matrix, folds: Sequence[Fold], seed: int, device: torch.device = CPU
) -> tuple[EdgeStates, State]:
    """The states of a graph's edges, and what it takes to describe a newer graph's alike."""
    description = Description.fit(edges, x, seed, device)
    fitted = [description.fit_familiarity(fold.lesson.train) for fold in folds]
    state = nest("description", description.state)
    for number, familiarity in enumerate(fitted):
        state |= nest(f"familiarity/{number}", familiarity)
    return _states(description, fitted), state


def learn(
    env: HeldOutEnvironment, settings: GerdqSettings, rng: np.random.Generator, device: torch.device, progress: Progress
) -> tuple[Episode, ...]:
    """Run the episodes, giving up once the policy does worse than the multiplier that it started from."""
    agents = [Agent(env.states, len(MOVES), settings, rng, device) for _ in env.walks]
    start, history = env.fit.losses.mean(), []
    for episode in episodes(env, agents, settings):
        history.append(episode)
        progress("reweighting", len(history) / settings.episodes)
        if episode.held_out_loss > start:
            break
    return tuple(history)


@dataclass(frozen=True, eq=False)
class Policy:
    walks: Sequence[Walk]

    def multipliers(self, states: EdgeStates) -> FloatArray:
        return pooled([walk.rungs(states, fold) for fold, walk in enumerate(self.walks)])

    def drivers(self, states: EdgeStates, rng: np.random.Generator) -> tuple[Driver, ...]:
        """The properties by how far shuffling each moves the multipliers, on a sample of edges."""
        chosen = rng.choice(len(states.shared), min(len(states.shared), _EXPLAINED_EDGES), replace=False)
        shared, by_fold = states.shared[chosen], states.by_fold[:, chosen]
        usual = np.log(self.multipliers(EdgeStates(shared, by_fold)))
        changes, correlations = [], []
        for column in range(states.width - 1):
            mixed = EdgeStates(shared.copy(), by_fold.copy())
            own = column - len(LABEL_FREE)
            values = mixed.shared[None, :, column] if own < 0 else mixed.by_fold[:, :, own]
            correlations.append(_rank_correlation(values.mean(axis=0), usual))
            values[:] = values[:, rng.permutation(len(chosen))]
            changes.append(float(np.abs(np.log(self.multipliers(mixed)) - usual).mean()))
        rows = zip((*LABEL_FREE, *FAMILIARITY), changes, correlations, strict=True)
        found = [Driver(name, change / sum(changes), correlation) for name, change, correlation in rows if change]
        return tuple(sorted(found, key=lambda driver: -driver.importance))

    def state(self) -> State:
        state: State = {"starts": np.array([walk.start for walk in self.walks])}
        state["moves"] = np.array(len(self.walks[0].networks))
        for fold, walk in enumerate(self.walks):
            for move, network in enumerate(walk.networks):
                state |= nest(f"q/{fold}/{move}", network.state())
        return state


def apply_saved(state: State, edges: Edges, x: Matrix, device: torch.device) -> FloatArray:
    """[E] multipliers from the union of the states that `describe_edges` and `Policy.state` gave."""
    description = Description.restore(edges, x, unnest("description", state), device)
    walks = [
        Walk(
            int(start), [QNetwork.restore(unnest(f"q/{fold}/{move}", state), device) for move in range(state["moves"])]
        )
        for fold, start in enumerate(state["starts"])
    ]
    fitted = [unnest(f"familiarity/{fold}", state) for fold in range(len(walks))]
    return Policy(walks).multipliers(_states(description, fitted))


def _states(description: Description, fitted: Sequence[State]) -> EdgeStates:
    return EdgeStates(description.columns, np.stack([description.familiarity(one) for one in fitted]))


def _rank_correlation(one: FloatArray, other: FloatArray) -> float:
    """Spearman's, with ties sharing their mean rank; 0 when either side is constant."""
    first, second = (
        (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) - float(len(values))
        for values, ordered in ((one, np.sort(one)), (other, np.sort(other)))
    )
    return float(first @ second / max(np.sqrt((first @ first) * (second @ second)), 1))
