"""What is kept of a search to give p_unknown, on the graph that has the labels and on newer ones."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.open_world.anchor import Anchor
from gerdq_core.open_world.density import Densities
from gerdq_core.open_world.detection_scores import DetectionScores
from gerdq_core.open_world.label_rate import unknown_odds
from gerdq_core.open_world.link import Link
from gerdq_core.open_world.observed import Observed

_ARRAYS = ("counts", "belief", "has_labels", "new_node_shift")


@dataclass(frozen=True, eq=False)
class Detector:
    """The label densities, and the two ways from them to p_unknown: the label rate's link, and a random sample's.

    Shapes:
        counts: [G] the labels behind each class's density.
        belief: [] the chance that any node is unknown, going by the link; 0 where the labels cannot support it.
        has_labels: [C]. Labels cannot speak against a class that has none, so its nodes count as known.
        new_node_shift: [] a new node had no chance of a label, so its odds are the whole graph's.
        frame: the sorted nodes that the anchor's sample was drawn from; None for all.
        frame_is_wide: [] whether those are so nearly all that the anchor serves the others too.
    """

    densities: Densities
    link: Link
    counts: IntArray
    belief: FloatArray
    has_labels: BoolArray
    new_node_shift: FloatArray
    anchor: Anchor | None = None
    frame: IntArray | None = None
    frame_is_wide: BoolArray = field(default_factory=lambda: np.array(False))

    def read(self, observed: Observed, points: FloatArray, previous: IntArray) -> DetectionScores:
        """Compute the detection scores. `previous` [N] is each node's position in the fitted graph, or -1."""
        return DetectionScores.read(observed, self.densities.log_ratios(points, previous, observed.device), self.counts)

    def predict(self, detection: DetectionScores, probs: FloatArray, previous: IntArray) -> FloatArray:
        """Compute [N] p_unknown."""
        shift = (previous < 0) * self.new_node_shift
        testable = np.maximum(1 - probs[:, ~self.has_labels].sum(axis=1), 0)
        linked = self.belief * expit(unknown_odds(*self.link.logits(detection)) + shift) * testable
        if self.anchor is None:
            return linked
        anchored = expit(self.anchor.log_odds(self.link.scores(detection)) + shift)
        return (
            anchored
            if self.frame is None
            else np.where(np.isin(previous, self.frame) | self.frame_is_wide, anchored, linked)
        )

    def suspicion(self, detection: DetectionScores) -> FloatArray:
        """Rank [N] the nodes by how unknown they look, from the densities alone: selected labels mislead the link."""
        return -self.link.scores(detection)[:, :2].sum(axis=1)

    def state(self) -> StateDict:
        state = nest("densities", vars(self.densities)) | nest("link", self.link.state())
        state |= nest("anchor", vars(self.anchor)) if self.anchor else {}
        return state | {
            name: getattr(self, name)
            for name in (*_ARRAYS, "frame", "frame_is_wide")
            if getattr(self, name) is not None
        }

    @staticmethod
    def restore(state: StateDict) -> "Detector | None":
        if "belief" not in state:
            return None
        return Detector(
            densities=Densities(**unnest("densities", state)),
            link=Link.restore(unnest("link", state)),
            anchor=Anchor(**saved) if (saved := unnest("anchor", state)) else None,
            frame=state.get("frame"),
            frame_is_wide=state.get("frame_is_wide", np.array(False)),
            **{name: state[name] for name in _ARRAYS},
        )
