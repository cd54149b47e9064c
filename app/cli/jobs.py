"""The commands for a server's jobs."""

import argparse
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli import databases, job_flags, naming
from app.cli.command import Commands, Handler, add_client_command, add_quiet, connect, count
from app.cli.folders import result_folder
from app.cli.output import answer, opening, table, tell, warn
from gerdq_core.base.settings import CheckedConfig
from gerdq_core.config import CalibrateConfig, JobConfig, ScoreConfig
from gerdq_core.errors import InputError

if TYPE_CHECKING:
    from gerdq_core.client import Client, Job


def register(commands: Commands) -> None:
    _add_starter(commands, "submit", submit, JobConfig, "graph")
    _add_starter(commands, "calibrate", calibrate, CalibrateConfig, "graph", "scores")
    parser = _add_starter(commands, "score", score, ScoreConfig, "job", "graph")
    parser.add_argument("--scores-id", metavar="ID", help="for a calibrate job's model: the graph's uploaded scores")
    parser = _add_starter(commands, "score-model", score_model, ScoreConfig, "model", "graph")
    parser.add_argument("--scores-id", metavar="ID", help="for a calibrate job's model: the graph's uploaded scores")

    parser = add_client_command(commands, "rerun", rerun, "job")
    parser.add_argument("--review", action="store_true", help="add the review's answers to the labels")
    parser.add_argument("--audit", metavar="ID", help="add this audit's answers, as the random labels")
    _add_starting_flags(parser, JobConfig)

    parser = add_client_command(commands, "jobs", jobs)
    parser.add_argument("--graph", help="only the jobs on the graph with this id")
    parser.add_argument("--state", choices=("queued", "running", "succeeded", "failed", "cancelled"))
    parser.add_argument("--kind", choices=("gerdq", "calibrate", "score"))
    naming.add_filters(parser)
    parser.add_argument("--limit", type=count, default=50, help="the most to list (default: %(default)s)")
    naming.add_changes(add_client_command(commands, "rename-job", rename_job, "job"))
    add_client_command(commands, "status", status, "job")
    parser = add_client_command(commands, "wait", wait, "job")
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="stop waiting after this long; the job goes on"
    )
    add_quiet(parser)
    add_client_command(commands, "cancel", cancel, "job")
    add_client_command(commands, "delete-job", delete_job, "job")
    parser = add_client_command(commands, "report", report, "job")
    parser.add_argument("--audit", metavar="ID", help="the audit to show (default: the newest answered one)")
    parser = add_client_command(commands, "download", download, "job")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the folder for the results")
    databases.add_flags(parser, reads=False, writes=True)


def submit(args: argparse.Namespace) -> None:
    """Start the main job on an uploaded graph, and print its id."""
    with connect(args) as client:
        _follow(args, client, client.submit(args.graph, **_request(args)))


def calibrate(args: argparse.Namespace) -> None:
    """Start a job that calibrates uploaded scores, and print its id."""
    with connect(args) as client:
        _follow(args, client, client.calibrate(args.graph, args.scores, **_request(args)))


def score(args: argparse.Namespace) -> None:
    """Apply a finished job to a newer graph, and print the new job's id."""
    with connect(args) as client:
        _follow(args, client, client.score(args.job, args.graph, scores=args.scores_id, **_request(args)))


def score_model(args: argparse.Namespace) -> None:
    """Apply a named model to a graph, record the predictions in its ledger, and print the new job's id."""
    with connect(args) as client:
        _follow(args, client, client.score_model(args.model, args.graph, scores=args.scores_id, **_request(args)))


def rerun(args: argparse.Namespace) -> None:
    """Run a job again with the answers of its review or an audit, and print the new job's id.

    Settings that are not given stay as the job had them.
    """
    with connect(args) as client:
        _follow(args, client, client.rerun(args.job, review=args.review, audit=args.audit, **_starting(args)))


def jobs(args: argparse.Namespace) -> None:
    """List the jobs, newest first."""
    with connect(args) as client:
        found = list(
            islice(client.jobs(args.graph, state=args.state, kind=args.kind, **naming.given(args)), args.limit)
        )
    rows = ((job.id, job.created_at, job.kind, job.state, job.graph_id, job.name, " ".join(job.tags)) for job in found)
    answer(args, found, *table(("id", "submitted", "kind", "state", "graph", "name", "tags"), rows))


def rename_job(args: argparse.Namespace) -> None:
    """Change a job's name or tags."""
    with connect(args) as client:
        answer(args, client.rename_job(args.job, **naming.given(args)))


def status(args: argparse.Namespace) -> None:
    """Print a job's state."""
    with connect(args) as client:
        job = client.job(args.job)
    if job.error or job.state == "running":
        tell(job.error or f"{job.progress.fraction:.0%}, {job.progress.stage}")
    answer(args, job, job.state)


def wait(args: argparse.Namespace) -> None:
    """Wait for a job to succeed."""
    with connect(args) as client:
        job = client.wait(args.job, timeout=args.timeout, progress=not args.quiet).job
    answer(args, job, job.state)


def cancel(args: argparse.Namespace) -> None:
    """Cancel a queued or running job."""
    with connect(args) as client:
        job = client.cancel(args.job)
    answer(args, job, job.state)


def delete_job(args: argparse.Namespace) -> None:
    """Delete a job with its results and audits."""
    with connect(args) as client:
        client.delete_job(args.job)
    answer(args, {"deleted": args.job})


def report(args: argparse.Namespace) -> None:
    """Print the summary of a job's report."""
    with connect(args) as client:
        found = client.results(args.job).report(audit=args.audit)
    warn(found.warnings)
    answer(args, found, *opening(found.to_dict()))


def download(args: argparse.Namespace) -> None:
    """Write a job's results to a folder and print their paths, or write its predictions to a database."""
    if not (args.out or args.write_table):
        raise InputError("Give --out, a folder; or --database and --write-table.")
    databases.check_writable(args)
    paths = []
    with connect(args) as client:
        results = client.results(args.job)
        if args.out:
            with result_folder(args.out) as scratch:
                paths = [str(args.out / file.name) for file in results.save(scratch)]
        if args.write_table:
            results.write_predictions(args.database, args.write_table)
    answer(args, paths, *paths)


def _add_starter(
    commands: Commands, name: str, handler: Handler, config: type[CheckedConfig], *ids: str
) -> argparse.ArgumentParser:
    parser = add_client_command(commands, name, handler, *ids)
    parser.add_argument("--labels-id", metavar="ID", help="the label set (default: the graph's newest)")
    _add_starting_flags(parser, config)
    return parser


def _add_starting_flags(parser: argparse.ArgumentParser, config: type[CheckedConfig]) -> None:
    parser.add_argument("--idempotency-key", metavar="KEY", help="a repeat with the same key gives the first job")
    naming.add_flags(parser, "what to call the job", "a tag to find it by")
    parser.add_argument("--webhook", metavar="URL", help="an address that the server calls when the job has ended")
    parser.add_argument("--wait", action="store_true", help="return when the job has ended")
    add_quiet(parser)
    job_flags.add_settings(parser, config)


def _request(args: argparse.Namespace) -> dict[str, Any]:
    return {"labels": args.labels_id, **_starting(args)}


def _starting(args: argparse.Namespace) -> dict[str, Any]:
    webhook = {} if args.webhook is None else {"webhook": args.webhook}
    return {"idempotency_key": args.idempotency_key, **naming.given(args), **webhook, **job_flags.settings(args)}


def _follow(args: argparse.Namespace, client: "Client", job: "Job") -> None:
    if args.wait:
        try:
            job = client.wait(job, progress=not args.quiet).job
        except KeyboardInterrupt:
            tell(f"The job goes on; stop it with `gerdq cancel {job.id}`.")
            raise
    answer(args, job, job.id)
