"""Two finished jobs side by side."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query

from app.api.context import Finished
from app.store import audits, findings, graphs, jobs
from app.store.results import JobResults
from app.store.schema import label_sets
from gerdq_core.reporting.comparison import Comparison, Contender, compare_jobs

router = APIRouter(prefix="/jobs/{job_id}", tags=["Results"])

_SHORT_ID = 6
_SAMPLE, _LEAST_SHARED = 2000, 0.2


@router.get("/comparison")
def get_comparison(
    results: Finished, other_id: Annotated[str, Query(alias="with", description="The other job's id.")]
) -> Comparison:
    """What differed between two jobs, and how they do on the same nodes. Nodes are matched by id."""
    with results.db.read() as tx:
        other = JobResults(results.db, results.cache, jobs.get_succeeded(tx, other_id))
    return compare_jobs(_contender(results, other), _contender(other, results))


def _contender(results: JobResults, other: JobResults) -> Contender:
    job, ids, predictions = results.job, results.node_ids(), results.predictions()
    with results.db.read() as tx:
        graph = graphs.get(tx, job.graph_id).facts["name"]
        labels = graphs.get_set(tx, label_sets, job.graph_id, job.labels_id).facts if job.labels_id else None
        uniform = [audit for audit in audits.of_job(tx, job.id) if not audit.min_confidence]
    facts = {
        "kind": job.kind,
        "graph": f"{graph} ({job.graph_id[:_SHORT_ID]})",
        "labels": f"{labels['labelled']:,} ({str(job.labels_id)[:_SHORT_ID]})" if labels else None,
        "scores": job.scores_id and job.scores_id[:_SHORT_ID],
        "model of job": job.source_job_id and job.source_job_id[:_SHORT_ID],
    }
    audited = {node: label for audit in uniform for node, label in (audit.answers or {}).items()}
    theirs = set(other.predictions().classes)
    if theirs - set(predictions.classes) and set(audited.values()) - theirs - set(predictions.classes):
        # "None of these" may stand for the class that only the other job has, and would count against it.
        audited = {}
    nodes, names = findings.test_labels(results)
    return Contender(
        ids,
        predictions,
        facts | job.config,
        dict(zip(ids[nodes], names, strict=True)),
        audited,
        _are_related(results, other),
        job.name if job.name != other.job.name else "",
    )


def _are_related(one: JobResults, other: JobResults) -> bool:
    """Row numbers are ids in any two graphs. Those of one network also have edges in common."""
    if one.job.graph_id == other.job.graph_id:
        return True
    shares = []
    for first, second in ((one, other), (other, one)):
        graph, theirs, positions = first.graph(), second.graph(), second.positions()
        step = 1 + len(graph.source) // _SAMPLE
        ends = np.array(
            [[positions.get(node, -1) for node in graph.node_ids[end[::step]]] for end in (graph.source, graph.target)]
        )
        ends = ends[:, (ends >= 0).all(axis=0) & (ends[0] != ends[1])]
        shares.append((theirs.edges.adjacency()[ends[0], ends[1]] > 0).mean() if ends.size else 1)
    return bool(max(shares) >= _LEAST_SHARED)
