"""The commands that run the service."""

import argparse

from app.cli.command import Commands, add_command


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", serve)
    parser.add_argument("--host", default="127.0.0.1", help="the address to bind (default: %(default)s)")
    parser.add_argument("--port", type=port, default=8000, help="the port to bind (default: %(default)s)")
    parser.add_argument(
        "--allow-open", action="store_true", help="bind an address other than loopback without GERDQ_API_KEYS"
    )
    parser.add_argument("--make-key", action="store_true", help="without GERDQ_API_KEYS, make a key and print it")
    add_command(commands, "worker", worker)
    add_command(commands, "migrate", migrate)


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"a port lies between 0 and 65535, and {text} does not")
    return int(text)


def serve(args: argparse.Namespace) -> None:
    """Start the API and the web page.

    Without GERDQ_BROKER_URL it also runs the jobs.
    """
    from app.cli import server

    server.serve(args.host, args.port, args.allow_open, args.make_key)


def worker(args: argparse.Namespace) -> None:
    """Start a Celery worker, which runs one job at a time."""
    from worker.celery_app import run_worker

    run_worker()


def migrate(args: argparse.Namespace) -> None:
    """Bring the database up to date."""
    from app.store.migrate import migrate

    migrate()
