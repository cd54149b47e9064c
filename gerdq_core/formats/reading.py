"""What the readers share while they work on one upload."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import pyarrow as pa

from gerdq_core.base.quoting import quoted
from gerdq_core.errors import InputError
from gerdq_core.formats.upload import Choice, ColumnUse, Limits, Options, Question, Source


@dataclass
class Reading:
    """The user's options and limits, a folder for temporary files, and what the reply will say."""

    options: Options
    limits: Limits
    folder: Path
    warnings: list[str] = field(default_factory=list)
    columns: list[ColumnUse] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def scratch_file(self) -> Path:
        return self.folder / uuid4().hex

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def ask(self, message: str, scope: str, choices: Mapping[str, dict[str, Any]]) -> None:
        """Warn of a doubtful guess. `choices` has the options for each answer, starting with the one taken."""
        if message not in self.warnings:
            self.warnings.append(message)
            self.questions.append(Question(message, scope, tuple(Choice(*choice) for choice in choices.items())))


@contextmanager
def begin(options: Options, limits: Limits) -> Iterator[Reading]:
    try:
        with TemporaryDirectory(prefix="gerdq-") as folder:
            yield Reading(options, limits, Path(folder))
    finally:
        # A server would otherwise keep the memory of its largest upload.
        pa.default_memory_pool().release_unused()


@contextmanager
def parsing(source: Source, kind: str) -> Iterator[None]:
    """Blame the file for whatever a library raises while parsing it; the libraries share no error type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = quoted(str(error).replace(str(source.path), source.name) or type(error).__name__, 200)
        raise InputError(f"{source.name} cannot be read as {kind}: {cause}; export it again.") from error
