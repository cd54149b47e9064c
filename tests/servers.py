"""Real servers on loopback: the API, workers, Postgres and Redis. Each is a process group of its own."""

import csv
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import psycopg
import redis

GERDQ = str(Path(sys.executable).with_name("gerdq"))
UNFINISHED = ("queued", "running")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(what, holds, seconds=180, pause=0.1):
    """Poll until `holds()` gives something true, and return that. The pause grows to threefold, to spare the cores."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        with suppress(httpx.TransportError, psycopg.OperationalError, redis.ConnectionError):
            if value := holds():
                return value
        time.sleep(pause * min(3, 1 + waited))
    raise TimeoutError(f"Waited {seconds} s for {what}.")


class Process:
    """A command that can be killed and started again. As a context manager it starts, and is killed on exit."""

    def __init__(self, *command, env=None, user=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GERDQ_")}
        self._command, self._user = [str(word) for word in command], user
        self.env = inherited | {name: str(value) for name, value in (env or {}).items()}
        self._child = None

    def __enter__(self):
        self._output = tempfile.TemporaryFile("a+b")
        try:
            return self.start()
        except BaseException:
            self.__exit__(True)
            raise

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.output()[-4000:], file=sys.stderr)
        self._output.close()

    def start(self):
        self._child = subprocess.Popen(
            self._command,
            env=self.env,
            user=self._user,
            cwd=tempfile.gettempdir(),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
        )
        self.pid = self._child.pid
        wait_for(" ".join(self._command[:2]), self._is_ready_or_dead)
        return self

    def _is_ready_or_dead(self):
        if not self.is_alive():
            raise RuntimeError(f"{self._command} ended:\n{self.output()}")
        return self.is_ready()

    def is_ready(self):
        return True

    def is_alive(self):
        return self._child is not None and self._child.poll() is None

    def signal(self, number, group=False):
        (os.killpg if group else os.kill)(self.pid, number)

    def wait(self):
        return self._child.wait(60)

    def kill(self):
        if self._child is not None:
            with suppress(ProcessLookupError):
                self.signal(signal.SIGKILL, group=True)
            self.wait()
            self._child = None

    def launcher(self):
        def launchers():
            with suppress(psutil.NoSuchProcess):
                return [each for each in psutil.Process(self.pid).children() if "worker.job" in each.cmdline()]

        return wait_for("the launcher", launchers)[0]

    def job_process(self):
        """The process that runs the job, or that waits for the next."""
        return wait_for("a job process", self.launcher().children)[0]

    def output(self):
        return os.pread(self._output.fileno(), 2**26, 0).decode(errors="replace")

    def log(self):
        return [json.loads(line) for line in self.output().splitlines(True) if line[0] == "{" and line[-1] == "\n"]


class Worker(Process):
    def __init__(self, **settings):
        super().__init__(GERDQ, "worker", env={"GERDQ_THREADS": 1} | settings)


class Server(Process):
    """`gerdq serve` with these `GERDQ_*` settings, and shorthands for calling it."""

    def __init__(self, **settings):
        port = free_port()
        super().__init__(GERDQ, "serve", "--port", port, env={"GERDQ_THREADS": 1} | settings)
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=180, trust_env=False)

    def __exit__(self, *failure):
        self.http.close()
        super().__exit__(*failure)

    def is_ready(self):
        return self.http.get("/health").is_success

    def call(self, method, path, status=200, **request):
        response = self.http.request(method, path, **request)
        assert response.status_code == status, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response

    def get(self, path, **params):
        return self.call("GET", path, params=params).json()

    def upload(self, files, **options):
        """The stored graph."""
        return self.call("POST", "/graphs", 201, files=files, data={"options": json.dumps(options)}).json()

    def submit(self, kind="gerdq", **body):
        """The new job's id."""
        return self.call("POST", f"/jobs/{kind}", 202, json=body).json()["id"]

    def until(self, job_id, holds, pause=0.1):
        """The job, once `holds(job)`. Waits out a database or server that is down."""

        def look():
            response = self.http.get(f"/jobs/{job_id}")
            if response.status_code == 503:
                return None
            job = response.raise_for_status().json()
            assert holds(job) or job["state"] in UNFINISHED, job
            return holds(job) and job

        return wait_for(f"job {job_id}", look, pause=pause)

    def finish(self, job_id, state="succeeded"):
        """The job, once it has ended in this state."""
        return self.until(job_id, lambda job: job["state"] == state)

    def run(self, kind="gerdq", **body):
        """The job, once it has succeeded."""
        return self.finish(self.submit(kind, **body))

    def table(self, job_id, name, **params):
        text = self.call("GET", f"/jobs/{job_id}/{name}", params=params).content.decode()
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def metric(self, name):
        lines = self.call("GET", "/metrics").text.splitlines()
        return next(float(line.rpartition(" ")[2]) for line in lines if line.startswith(f"{name} "))


class Redis(Process):
    """With `tls`, a folder, it speaks only TLS, under a self-signed certificate for 127.0.0.1 that it puts there."""

    def __init__(self, tls=None):
        port = free_port()
        self.url, listening, trust = f"redis://127.0.0.1:{port}/0", ("--port", port), {}
        if tls:
            self.certificate, key = tls / "certificate.pem", tls / "key.pem"
            request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
            subprocess.run(
                [*request.split(), "-out", self.certificate, "-keyout", key], check=True, capture_output=True
            )
            files = ("--tls-cert-file", self.certificate, "--tls-key-file", key)
            listening = ("--port", 0, "--tls-port", port, "--tls-auth-clients", "no", *files)
            self.url, trust = self.url.replace("redis", "rediss"), {"ssl_ca_certs": self.certificate}
        super().__init__("redis-server", *listening, "--bind", "127.0.0.1", "--save", "")
        self.client = redis.Redis.from_url(self.url, retry=None, **trust)

    def is_ready(self):
        return self.client.ping()


class Postgres(Process):
    def __init__(self, parent=None):
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        assert initdb, "The tests need Postgres: initdb was not found."
        self.programs, self.port = Path(initdb).resolve().parent, free_port()
        self._folder = Path(parent or tempfile.gettempdir(), f"gerdq-postgres-{uuid4().hex}")
        options = ("-D", self._folder, "-p", self.port, "-h", "127.0.0.1", "-k", "", "-c", "fsync=off")
        # Postgres refuses to run as root.
        super().__init__(self.programs / "postgres", *options, user="postgres" if os.geteuid() == 0 else None)

    def __enter__(self):
        self._folder.mkdir(0o700)
        if self._user:
            shutil.chown(self._folder, self._user)
        initdb = [self.programs / "initdb", "-D", self._folder, "-U", "gerdq", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, user=self._user, cwd=self._folder, check=True, capture_output=True)
        return super().__enter__()

    def __exit__(self, *failure):
        super().__exit__(*failure)
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgresql://gerdq@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        with psycopg.connect(self.url()):
            return True

    def kill(self):
        """An immediate shutdown: every process stops at once, and the next start recovers as from a crash."""
        if self.is_alive():
            self.signal(signal.SIGQUIT)
            self.wait()
        super().kill()

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"d{uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class PgBouncer(Process):
    """Transaction pooling at its strictest: few sessions, taken in turn, and wiped after each transaction."""

    def __init__(self, postgres):
        program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        assert program, "The tests need PgBouncer: pgbouncer was not found."
        self._postgres, self._port = postgres, free_port()
        self._settings = Path(tempfile.gettempdir(), f"gerdq-pgbouncer-{uuid4().hex}.ini")
        super().__init__(program, self._settings, user="postgres" if os.geteuid() == 0 else None)

    def __enter__(self):
        self._settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port} user=gerdq\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self._port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\nserver_reset_query_always = 1\n"
            "server_login_retry = 1\nquery_wait_timeout = 10\n"
        )
        self._settings.chmod(0o644)
        return super().__enter__()

    def __exit__(self, *failure):
        super().__exit__(*failure)
        self._settings.unlink()

    def url(self, direct):
        """The way through the pooler to the database at this URL."""
        return direct.replace(f":{self._postgres.port}/", f":{self._port}/")

    def is_ready(self):
        with psycopg.connect(self.url(self._postgres.url())):
            return True
