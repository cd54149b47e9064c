"""`relational`: a network for typed, directed graphs, which passes class probabilities back and forth."""

from gerdq_core.backbones.relational.backbone import Relational

__all__ = ["Relational"]
