"""The chance that a node is of no known class, from where the labels fall and where they do not."""

from gerdq_core.open_world.class_mix import adjust_to_class_mix
from gerdq_core.open_world.estimation import apply, estimate
from gerdq_core.open_world.new_nodes import NewNodeDetector
from gerdq_core.open_world.observed import Estimate, Observed

__all__ = ["Estimate", "NewNodeDetector", "Observed", "adjust_to_class_mix", "apply", "estimate"]
