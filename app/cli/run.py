"""The commands that need no server."""

import argparse
import filecmp
import json
import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app.cli import databases, job_flags, reasons, upload_flags
from app.cli.command import Commands, add_command, add_json, add_quiet, connect
from app.cli.folders import result_folder
from app.cli.output import answer, opening, tell, warn
from gerdq_core.benchmark import command as benchmark_command
from gerdq_core.config import CalibrateConfig, JobConfig, ScoreConfig
from gerdq_core.errors import InputError

_GRAPH_FLAGS = "--nodes nodes.csv --edges edges.csv"
_EXAMPLE_FLAGS = {
    "catalogue": _GRAPH_FLAGS,
    "payments": f"{_GRAPH_FLAGS} --directed",
    "timeline": "--tables customers.csv products.csv orders.csv --labels labels.csv --worklist churned",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "run", run)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--url", help="run on this server, and not here")
    add_json(parser)
    add_quiet(parser)
    upload_flags.add_parts(parser, writes=True)
    parser.add_argument("--worklist", metavar="CLASS", help="also write worklist.csv: the nodes ranked for this class")
    reasons.add_terms(parser)
    group = parser.add_argument_group("without training")
    group.add_argument(
        "--scores", type=Path, metavar="FILE", help="calibrate your model: id and a column for each class"
    )
    group.add_argument(
        "--model",
        type=Path,
        metavar="FILE",
        help="apply an earlier job's model.npz to this graph; a calibrate job's, to --scores",
    )
    group.add_argument("--kind", choices=job_flags.SCORE_KINDS, help="what --scores holds")
    group.add_argument("--positive-class", metavar="CLASS", help="the class of the one column of --scores")
    job_flags.add_settings(parser, JobConfig)

    parser = add_command(commands, "example", example)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--kind",
        choices=_EXAMPLE_FLAGS,
        default="catalogue",
        help="products with an unknown class (default); directed payments with a rare class; or a shop's dated orders",
    )
    benchmark_command.add_arguments(add_command(commands, "benchmark", benchmark))


def run(args: argparse.Namespace) -> None:
    """Run a job from files, and write its results to a folder.

    It trains a model, reweights the edges and calibrates; or with --scores or --model, it trains nothing.
    """
    settings = job_flags.settings(args)
    config = _config(args, settings)
    databases.check_writable(args)
    with databases.as_files(args, with_links=not args.model):
        parts = upload_flags.parts(args)
        inputs = [file for files in parts.values() for file in files]
        inputs += [upload_flags.readable(file) for file in (args.scores, args.model) if file]
        with result_folder(args.out, inputs) as scratch:
            if args.url is None:
                from app.cli.local import run_here

                run_here(args, parts, config, scratch)
            else:
                _run_there(args, parts, settings, scratch)
    report = json.loads((args.out / "report.json").read_bytes())
    warn(report["warnings"])
    answer(args, report, *opening(report), "", str(args.out / "report.html"))


def _config(args: argparse.Namespace, settings: dict[str, Any]) -> ScoreConfig | CalibrateConfig:
    if (args.scores is None) != (args.kind is None):
        raise InputError(
            "Give --scores and --kind together: whether scores are logits or probabilities is never guessed."
        )
    if args.positive_class is not None and args.scores is None:
        raise InputError("--positive-class names the class of a column of scores; give --scores too.")
    if args.model and args.url is not None:
        raise InputError("--model runs here. On a server, use `gerdq score JOB GRAPH`.")
    if args.url == "":
        raise InputError("--url is empty; give the server's address, or leave the flag out to run here.")
    return (ScoreConfig if args.model else CalibrateConfig if args.scores else JobConfig).of(settings)


def _run_there(args: argparse.Namespace, parts: dict[str, Any], settings: dict[str, Any], folder: Path) -> None:
    with connect(args) as client:
        graph = client.upload(**parts, **upload_flags.options(args))
        warn(graph.warnings)
        if args.scores:
            scores = client.upload_scores(graph, args.scores, kind=args.kind, positive_class=args.positive_class)
            warn(scores.warnings)
            job = client.calibrate(graph, scores, **settings)
        else:
            job = client.submit(graph, **settings)
        tell(f"Job {job.id} on graph {graph.id}.")
        try:
            results = client.wait(job, progress=not args.quiet)
        except KeyboardInterrupt:
            client.cancel(job)
            raise
        results.save(folder)
        if args.worklist:
            results.save_worklist(args.worklist, folder / "worklist.csv", **reasons.terms(args))
        if args.write_table:
            results.write_predictions(args.database, args.write_table)


def example(args: argparse.Namespace) -> None:
    """Write a small generated graph to try."""
    from gerdq_core.data.examples import WRITERS

    with TemporaryDirectory() as scratch:
        WRITERS[args.kind](Path(scratch))
        copies = {file: args.folder / file.name for file in Path(scratch).iterdir()}
        for file, copy in copies.items():
            if copy.exists() and not filecmp.cmp(file, copy, shallow=False):
                raise InputError(f"The example would replace {copy}; give another folder.")
        args.folder.mkdir(parents=True, exist_ok=True)
        for file, copy in copies.items():
            shutil.copyfile(file, copy)
    words = _EXAMPLE_FLAGS[args.kind].split()
    flags = shlex.join(str(args.folder / word) if word.endswith(".csv") else word for word in words)
    tell(f"Wrote the example to {args.folder}. Next:", f"  gerdq run {flags} --out result")


def benchmark(args: argparse.Namespace) -> int:
    """Compare the methods, on the paper's graphs or on your own."""
    return benchmark_command.run(args)
