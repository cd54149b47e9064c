"""The two-layer GCN, trained on the labelled nodes' receptive field alone."""

from gerdq_core.backbones.gcn.backbone import Gcn, GcnNetwork

__all__ = ["Gcn", "GcnNetwork"]
