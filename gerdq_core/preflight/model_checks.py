"""Refusing to apply a model to what it was not fitted for."""

from collections.abc import Sequence

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.feature_names import respelt, source_of
from gerdq_core.data.graph import GraphSize
from gerdq_core.data.model_file import OWN_MODULE, ModelFile
from gerdq_core.errors import InputError
from gerdq_core.methods import AUTO, BACKBONES, POINTWISE_CALIBRATORS, members_of
from gerdq_core.preflight.memory import require_room
from gerdq_core.preflight.workload import Workload

_AS_BEFORE = "Upload it with the same columns and options as before."
_EDGE_KINDS = ("schema/kinds", "policy/description/kinds")
"""Where a model file lists the edge columns and types that the backbone and the policy read."""


def check_score(size: GraphSize, feature_names: Sequence[str], model: ModelFile, memory: int | None) -> tuple[str, ...]:
    """Refuse a graph that the model cannot score, and return warnings about columns that differ."""
    require_room(Workload.of_scoring(size, model), memory)
    if not model.feature_names:
        return ("The model was fitted without features, so this graph's were not used.",) if feature_names else ()
    feature_names = [
        name
        for name in respelt(feature_names, model.schema.nodes)
        if not {name, source_of(name)} & {*model.left_out_columns}
    ]
    present = set(feature_names)
    counts = zip(
        model.feature_names, model.state.get("inputs/is_count", [False] * len(model.feature_names)), strict=True
    )
    # A category or a word that no node has any more is a column of zeros. Any other feature must be there,
    # and so must some category or word of each column.
    absent = [name for name, is_count in counts if name not in present and not (is_count and _is_level(name))]
    sources = set(map(source_of, feature_names))
    absent += sorted({source_of(name) for name in model.feature_names if _is_level(name)} - sources)
    if absent or not present.intersection(model.feature_names):
        lacking = listing(list(dict.fromkeys(absent)) or model.feature_names)
        raise InputError(f"The graph lacks features that the model was fitted on: {lacking}. {_AS_BEFORE}")
    extra = sorted(present.difference(model.feature_names))
    return (f"The model never saw these features, and left them out: {listing(extra)}.",) if extra else ()


def check_edges(model: ModelFile, *, weighted: bool, edge_feature_names: Sequence[str], typed: bool) -> tuple[str, ...]:
    """Refuse edges that lack the weights, a column or the types. `weighted` tells whether any weight is not 1."""
    sources = {*map(source_of, edge_feature_names), "uploaded weight"}
    read = {source_of(name) for kinds in _EDGE_KINDS for name in model.state.get(f"{kinds}/columns/names", ())}
    absent = sorted(read - sources) + ["weight"] * (bool(model.weighted) and not weighted)
    absent += ["type"] * (not typed and any(len(model.state.get(f"{kinds}/types", ())) for kinds in _EDGE_KINDS))
    if absent:
        raise InputError(
            f"The graph's edges lack columns that the model was fitted on: {listing(absent)}. {_AS_BEFORE}"
        )
    if weighted and model.weighted is False:
        return ("This graph's edges have weights, but the model was fitted without any, so it did not read them.",)
    return ()


def check_scores(model: ModelFile, classes: Sequence[str] | None) -> None:
    """Refuse later scores of these `classes`, or their absence (None), unless the model takes just that."""
    if not model.takes_scores and classes is not None:
        raise InputError("This model makes its own scores; leave yours out, or apply the model of a calibrate job.")
    if model.takes_scores and classes is None:
        raise InputError(
            "This model calibrates your own model's scores; give those for this graph as scores_id, "
            "or as `logits` in the library."
        )
    if classes is not None and sorted(classes) != sorted(model.classes):
        raise InputError(
            f"The scores are for {listing(classes)}, but the calibrator was fitted on {listing(model.classes)}; "
            "give one column for each of those, under its name."
        )


def check_online(model: ModelFile) -> None:
    """Refuse a model that can only score a whole graph."""
    if model.is_timeline:
        return
    backbone, calibrator = model.methods["backbone"], model.methods["calibrator"]
    instead = "Or add the nodes to a new version of the graph, and score that."
    if not model.takes_scores and (
        backbone == OWN_MODULE or not all(BACKBONES[name].online for name in members_of(backbone))
    ):
        raise InputError(
            f"The backbone {quoted(backbone)} cannot predict online. "
            f"Fit with backbone auto or one of {', '.join(AUTO)}. {instead}"
        )
    if calibrator not in POINTWISE_CALIBRATORS:
        raise InputError(
            f"The calibrator {quoted(calibrator)} reads the whole graph, and cannot predict online. "
            f"Fit with calibrator auto or one of {', '.join(POINTWISE_CALIBRATORS)}. {instead}"
        )


def _is_level(name: str) -> bool:
    return "=" in name or ":" in name
