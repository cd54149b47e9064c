"""What every model file says of its job."""

from gerdq_core.base.arrays import StateDict
from gerdq_core.config import JobConfig
from gerdq_core.data.findings import Findings
from gerdq_core.data.graph import Graph
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.targets import Targets


def model_file(
    graph: Graph, targets: Targets, config: JobConfig, findings: Findings, state: StateDict, names: tuple[str, ...]
) -> ModelFile:
    """`names` are the features that it reads."""
    reweighting = findings.reweighting
    return ModelFile(
        classes=findings.predictions.classes,
        feature_names=names,
        node_ids=tuple(graph.node_ids),
        config=config.to_dict(),
        methods=findings.methods,
        networks=0,
        reweighting=reweighting.choice if reweighting else "none",
        uniform_multiplier=reweighting.uniform_multiplier if reweighting else None,
        state=state,
        target_types=targets.types,
        left_out_types=targets.left_out,
        directed=graph.directed,
        weighted=bool((graph.weight != 1).any()),
        stored_schema=graph.schema.to_json(),
    )
