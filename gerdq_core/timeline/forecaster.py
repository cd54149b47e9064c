"""A fitted timeline model: from stars to probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax

from gerdq_core import calibrators
from gerdq_core.base.arrays import FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.calibrators.pointwise import Pointwise
from gerdq_core.config import JobConfig
from gerdq_core.data.model_file import ModelFile
from gerdq_core.open_world.class_mix import shifted
from gerdq_core.timeline.learners import LEARNERS, Learner, Linear
from gerdq_core.timeline.novelty import Novelty
from gerdq_core.timeline.plan import Plan
from gerdq_core.timeline.star_graph import StarNetworks
from gerdq_core.timeline.unrolling import Stars


@dataclass(frozen=True, eq=False)
class Forecast:
    """Shapes: `logits` and `probs` [n, C], `p_unknown` [n], and each neighbour's `multiplier` [n, K]."""

    logits: FloatArray
    probs: FloatArray
    p_unknown: FloatArray
    multiplier: FloatArray


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A stack of `learners` on the `kept` columns of a star's row, and of the network of that `number` on its graph.

    `marked` tells the rows that were labelled as unknown from the others, where there were enough.
    """

    plan: Plan
    config: JobConfig
    kept: IntArray
    learners: Mapping[str, Learner]
    networks: StarNetworks | None
    number: int
    shares: dict[str, float]
    calibrator: Pointwise
    offsets: FloatArray
    novelty: Sequence[Novelty]
    marked: Linear | None

    def predict(self, stars: Stars, device: torch.device) -> Forecast:
        multiplier, logits = stars.present.astype(np.float32), {}
        if self.networks:
            numbers = [self.number] * (self.networks.backbone in self.shares)
            multiplier, found = self.networks.apply(stars, self.plan, numbers, self.config, device)
            logits = dict(zip([self.networks.backbone], found, strict=False))
        rows = stars.rows(multiplier)[:, self.kept]
        logits |= {name: learner.logits(rows) for name, learner in self.learners.items()}
        stacked = np.sum([share * logits[name].astype(np.float64) for name, share in self.shares.items()], axis=0)
        known = 1 - Novelty.p_unknown(self.novelty, stars.own, self.plan)
        known = known * softmax(self.marked.logits(rows), axis=1)[:, 0] if self.marked else known
        return Forecast(stacked, shifted(self.calibrator.apply(stacked), self.offsets), 1 - known, multiplier)

    def state(self) -> StateDict:
        parts: dict[str, StateDict] = {"plan": self.plan.state(), "calibrator": self.calibrator.state()}
        parts |= {
            name: each.state()
            for name, each in (*self.learners.items(), ("networks", self.networks), ("marked", self.marked))
            if each
        }
        parts |= {f"novelty/{k}": vars(view) for k, view in enumerate(self.novelty)}
        state = {name: array for part, arrays in parts.items() for name, array in nest(part, arrays).items()}
        own = {"kept": self.kept, "shares": np.array([*self.shares.values()]), "offsets": self.offsets}
        return nest("timeline", state | own)

    @staticmethod
    def restore(file: ModelFile) -> "Forecaster":
        state = unnest("timeline", file.state)
        shares = dict(zip(file.methods["backbone"].split("+"), state["shares"].tolist(), strict=True))
        calibrator = calibrators.restore(file.methods["calibrator"], unnest("calibrator", state))
        assert isinstance(calibrator, Pointwise)
        return Forecaster(
            Plan.restore(unnest("plan", state)),
            file.job_config,
            state["kept"],
            {name: LEARNERS[name].restore(unnest(name, state)) for name in shares if name in LEARNERS},
            StarNetworks.restore(saved) if (saved := unnest("networks", state)) else None,
            0,
            shares,
            calibrator,
            state["offsets"],
            [Novelty(**saved) for k in range(2) if (saved := unnest(f"novelty/{k}", state))],
            Linear.restore(saved) if (saved := unnest("marked", state)) else None,
        )
