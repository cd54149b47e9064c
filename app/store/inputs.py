"""What a job reads, and whether it can succeed. The API and the job process ask the same question."""

from app.settings import Settings
from app.store import blobs, graphs, results
from app.store.database import Database
from app.store.jobs import Order
from app.store.layers import StoredGraph
from app.store.schema import score_sets
from gerdq_core import preflight
from gerdq_core.config import CalibrateConfig, JobConfig
from gerdq_core.data.labels import Labels
from gerdq_core.data.model_file import ModelFile


def check(db: Database, order: Order, settings: Settings, memory: int | None) -> None:
    """Raise if the job cannot succeed, is not allowed, or cannot fit in `memory` bytes. The graph is not loaded."""
    settings.require_text_encoder(order.config.get("text_encoder"))
    with db.read() as tx:
        size = graphs.size(tx, order.graph_id)
        scores = graphs.get_set(tx, score_sets, order.graph_id, order.scores_id) if order.scores_id else None
    if (age_column := order.config.get("age_column")) is not None:
        CalibrateConfig(age_column=age_column).check_columns(_feature_names(db, order))
    if order.kind == "score":
        fitted = model(db, order)
        settings.require_text_encoder(fitted.config.get("text_encoder"))
        preflight.check_scores(fitted, tuple(scores.facts["classes"]) if scores else None)
        preflight.check_score(size, _feature_names(db, order), fitted, memory)
        preflight.check_edges(fitted, **StoredGraph.open(db, order.graph_id).edge_columns())
    elif scores is not None:
        classes = tuple(scores.facts["classes"])
        preflight.check_calibrate(size, labels(db, order), classes, CalibrateConfig.of(order.config), memory)
    else:
        preflight.check_gerdq(size, labels(db, order), JobConfig.of(order.config), memory)


def labels(db: Database, order: Order) -> Labels:
    if order.labels_id is not None:
        return graphs.load_labels(db, order.graph_id, order.labels_id)
    with db.read() as tx:
        return Labels.empty(graphs.size(tx, order.graph_id).nodes)


def model(db: Database, order: Order) -> ModelFile:
    assert order.source_job_id is not None
    return ModelFile.load(blobs.find(db, order.source_job_id, results.FILES["model"]).open())


def _feature_names(db: Database, order: Order) -> tuple[str, ...]:
    return StoredGraph.open(db, order.graph_id).names()
