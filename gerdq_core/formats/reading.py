"""What the readers share while they work on one upload."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import pyarrow as pa

from gerdq_core.base.disk import is_full
from gerdq_core.base.quoting import quoted
from gerdq_core.data.schema import Schema
from gerdq_core.errors import InputError
from gerdq_core.formats.table import Table
from gerdq_core.formats.upload import Choice, ColumnUse, FileUse, Limits, Options, Question, Source

_MOST_COLUMNS = 1000


@dataclass
class Reading:
    """The user's options and limits, a folder for temporary files, and what the reply will say.

    `earlier` is the schema to read by, if any. `is_timeline` tells whether labels have times. `cautions` are the
    warnings that bear on a job's result.
    """

    options: Options
    limits: Limits
    folder: Path
    warnings: list[str] = field(default_factory=list)
    columns: list[ColumnUse] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    files: list[FileUse] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    earlier: Schema = Schema()
    is_timeline: bool = False

    def scratch_file(self) -> Path:
        return self.folder / uuid4().hex

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def caution(self, message: str) -> None:
        """Warn of something that the job's report must repeat."""
        if message not in self.warnings:
            self.warnings.append(message)
            self.cautions.append(message)

    def undecided(self, message: str, scope: str, choices: Mapping[str, dict[str, Any]]) -> InputError:
        """The error for a guess that would be too costly if wrong. `choices` has the options for each answer."""
        self.questions[:] = [Question(message, scope, tuple(Choice(*choice) for choice in choices.items()))]
        return InputError(message)

    def ask(self, message: str, scope: str, choices: Mapping[str, dict[str, Any]]) -> None:
        """Warn of a doubtful guess. `choices` has the options for each answer, starting with the one taken."""
        if message not in self.warnings:
            self.warnings.append(message)
            self.questions.append(Question(message, scope, tuple(Choice(*choice) for choice in choices.items())))


@dataclass(frozen=True)
class Glimpse:
    """What was seen of an upload before it was refused, so that its owner can choose among the columns."""

    files: tuple[FileUse, ...] = ()
    columns: tuple[ColumnUse, ...] = ()
    questions: tuple[Question, ...] = ()


def glimpse(error: InputError) -> Glimpse:
    return vars(error).get("glimpse", Glimpse())


@contextmanager
def begin(options: Options, limits: Limits, earlier: Schema | None = None) -> Iterator[Reading]:
    try:
        with TemporaryDirectory(prefix="gerdq-") as folder:
            reading = Reading(options, limits, Path(folder), earlier=earlier or Schema())
            try:
                yield reading
            except InputError as error:
                columns = (column.used_as("ignored") for table in reading.tables for column in table.columns)
                asked = tuple(question for question in reading.questions if question.text == str(error))
                vars(error)["glimpse"] = Glimpse(tuple(reading.files), tuple(islice(columns, _MOST_COLUMNS)), asked)
                raise
            finally:
                reading.tables.clear()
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
        if is_full(error):
            raise
        cause = quoted(str(error).replace(str(source.path), source.name) or type(error).__name__, 200)
        raise InputError(f"{source.name} cannot be read as {kind}: {cause}; export it again.") from error
