"""Runs the docs.

Every ```bash and ```python block of a page is run, in order, in a folder that holds the example graph and against a
running server. Variables carry over between a page's blocks of one language. Blocks fenced ```sh start servers,
install or take hours. They are not run, but their `gerdq` commands must parse.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from app.cli import build_parser
from gerdq_core.data.example import write_example

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")), ROOT / "benchmarks/paper.md"]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DEFAULT_URL = "http://127.0.0.1:8000"


def blocks(page, *languages):
    """Each block's language and code, padded so that an error gives the page's own line number."""
    text = page.read_text()
    found = (match for match in FENCED.finditer(text) if match[1] in languages)
    return [(match[1], "\n" * text.count("\n", 0, match.start(2)) + match[2]) for match in found]


def pages_with(*languages):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, *languages)], ids=lambda page: page.name)


def run_bash(page, code, variables):
    """Returns the variables as the block leaves them."""
    script = f"{code}\nenv -0 > {shlex.quote(str(Path('.variables').resolve()))}"
    command = ["bash", "-aeuo", "pipefail", "-c", script, page.name]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=600)
    assert done.returncode == 0, f"{code.strip()}\n\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
    return dict(pair.split("=", 1) for pair in Path(".variables").read_text().split("\0") if pair)


@pages_with("bash", "python")
def test_the_commands_and_snippets_run(page, server, tmp_path, monkeypatch):
    write_example(tmp_path / "example")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("GERDQ_URL", server.url)
    monkeypatch.setenv("GERDQ_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    variables, namespace = dict(os.environ), {"__name__": "__main__"}
    for language, written in blocks(page, "bash", "python"):
        code = written.replace(DEFAULT_URL, server.url)
        if language == "bash":
            variables = run_bash(page, code, variables)
        else:
            exec(compile(code, str(page), "exec"), namespace)


@pages_with("sh")
def test_what_is_not_run_still_parses(page):
    for _, code in blocks(page, "sh"):
        for command in re.findall(r"(?:^|[(;&|]|=\S*|/bin/) *gerdq ([^|&;<>()\n]*)", code.replace("\\\n", " "), re.M):
            try:
                build_parser().parse_args(shlex.split(command, comments=True))
            except SystemExit as ended:
                assert ended.code == 0, f"gerdq {command}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", FENCED.sub("", target.read_text()), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings], file
