"""`gerdq run` in this process. Whatever can be refused is refused before torch is loaded."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import ModuleType

from app.cli import reasons, upload_flags
from app.cli.output import tell, warn
from app.settings import Settings
from gerdq_core import formats, preflight
from gerdq_core.base.progress import within
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.client.progress_bar import progress_bar
from gerdq_core.config import CalibrateConfig, JobConfig, ScoreConfig
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Scores
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.node_columns import number_column
from gerdq_core.errors import InputError
from gerdq_core.formats.columns.like import Like
from gerdq_core.reporting import tables


def run_here(
    args: argparse.Namespace, parts: dict[str, list[Path]], config: ScoreConfig | CalibrateConfig, folder: Path
) -> None:
    settings, limits = Settings.load(), formats.Limits()
    sources = {part: [formats.Source(str(path), path) for path in paths] for part, paths in parts.items()}
    model, options = ModelFile.load(args.model) if args.model else None, upload_flags.options(args)
    reading = Like(model.schema, options) if model and model.schema.columns else formats.Options.of(options)
    dataset = formats.read_graph(sources, reading, limits)
    if args.files:
        tell(*(f"{file.name} was read as {file.part}." for file in dataset.files))
    warn(dataset.warnings)
    graph, memory = dataset.graph, settings.job_memory()
    labels = dataset.labels or Labels.empty(len(graph.node_ids))

    if args.worklist:
        _check_worklist(args, graph, model.classes if model else labels.classes)
    if isinstance(config, JobConfig):
        preflight.check_gerdq(graph.size, labels, config, memory)
        job = partial(_pipeline(settings).run_gerdq, graph, labels, config, memory=memory)
    elif isinstance(config, CalibrateConfig):
        scores = _scores(args, graph, labels, config.unknown_classes)
        preflight.check_calibrate(graph.size, labels, scores.classes, config, memory)
        job = partial(_pipeline(settings).run_calibrate, graph, labels, scores, config)
    else:
        assert model
        later = _scores(args, graph, labels, ()) if args.scores else None
        preflight.check_scores(model, later.classes if later else None)
        preflight.check_score(graph.size, graph.feature_names, model, memory)
        job = partial(_pipeline(settings).run_score, graph, labels, model, config, scores=later)

    with progress_bar(not args.quiet) as progress:
        result = job(progress=within(progress, 0, 0.9))
        progress("writing results", 0.9)
        result.save(folder)
        if args.worklist:
            listed = result.worklist_table(args.worklist, **reasons.terms(args))
            (folder / "worklist.csv").write_bytes(b"".join(tables.csv_chunks(tables.batches(listed), False)))
        if args.write_table:
            from gerdq_core.client.sql import write_predictions

            write_predictions(args.database, args.write_table, result.predictions_frame())
        progress("succeeded", 1)


def _check_worklist(args: argparse.Namespace, graph: Graph, classes: Sequence[str]) -> None:
    if args.worklist not in classes:
        raise InputError(f"--worklist names {quoted(args.worklist)}, but the classes are {listing(classes)}.")
    for amount in (args.gain, args.cost):
        if isinstance(amount, str):
            number_column(graph.schema, amount)


def _scores(args: argparse.Namespace, graph: Graph, labels: Labels, unknown_classes: Sequence[str]) -> Scores:
    upload = formats.read_score_upload(
        formats.Source(str(args.scores), args.scores),
        graph.node_ids,
        args.kind,
        formats.Limits(),
        labels=labels,
        node_type=graph.node_type,
        positive_class=args.positive_class,
        unknown_classes=unknown_classes,
    )
    warn(upload.warnings)
    return upload.scores


def _pipeline(settings: Settings) -> ModuleType:
    from gerdq_core import pipeline
    from gerdq_core.compute import runtime

    runtime.use_threads(settings.job_threads())
    return pipeline
