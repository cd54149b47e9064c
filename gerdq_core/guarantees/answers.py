"""Answers as people write them: slips in a label, and what a filled-in sheet would change."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from unicodedata import normalize

from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.labels import NONE_OF_THESE
from gerdq_core.guarantees.wording import counted

_MOST_SUGGESTIONS = 200


@dataclass(frozen=True)
class Change:
    id: str
    before: str
    after: str


@dataclass(frozen=True)
class Unrecognised:
    """A label that is no class, the nodes that have it, and the class that may have been meant."""

    label: str
    ids: tuple[str, ...]
    suggestion: str | None


@dataclass(frozen=True, kw_only=True)
class SheetPreview:
    """What a sheet's `answers` do to those given before. `n_answered` and `missing` are the counts afterwards.

    `blank` counts the expected nodes that the sheet does not answer. `strangers` are ids that were not expected.
    """

    n: int
    n_answered: int
    missing: int
    added: int
    unchanged: int
    changed: tuple[Change, ...]
    blank: int
    strangers: tuple[str, ...]
    unrecognised: tuple[Unrecognised, ...]
    answers: dict[str, str]
    warnings: tuple[str, ...]


def tidy(label: str, known: Collection[str]) -> str:
    """A label as it is stored: composed, without outer spaces, and with one spelling for no known class."""
    if label in known:
        return label
    label = normalize("NFC", label).strip()
    return NONE_OF_THESE if label not in known and label.casefold() in (NONE_OF_THESE, "unknown") else label


def unrecognised(answers: Mapping[str, str], known: Sequence[str]) -> tuple[Unrecognised, ...]:
    """The labels that are neither `known` nor "none of these", the commonest first."""
    ids, allowed = defaultdict(list), {*known, NONE_OF_THESE}
    for node, label in answers.items():
        if label not in allowed:
            ids[label].append(node)
    alike = {_loosely(name): name for name in (NONE_OF_THESE, *known)}
    found = []
    for place, label in enumerate(sorted(ids, key=lambda label: -len(ids[label]))):
        near = get_close_matches(_loosely(label), alike, 1, 0.7) if place < _MOST_SUGGESTIONS else []
        found.append(Unrecognised(label, tuple(ids[label]), alike[near[0]] if near else None))
    return tuple(found)


def preview_sheet(
    sheet: Mapping[str, str], earlier: Mapping[str, str], expected: Collection[str], known: Sequence[str]
) -> SheetPreview:
    answers = {node: tidy(label, known) for node, label in sheet.items() if node in expected}
    changed = tuple(
        Change(node, earlier[node], label) for node, label in answers.items() if earlier.get(node, label) != label
    )
    added, strangers = len(answers.keys() - earlier.keys()), tuple(node for node in sheet if node not in expected)
    warnings = [f"The sheet differs from {counted(len(changed), 'earlier answer')}."] if changed else []
    if strangers:
        warnings.append(f"Rows for nodes that do not belong here are left out: {listing(strangers)}.")
    return SheetPreview(
        n=len(expected),
        n_answered=len(earlier) + added,
        missing=len(expected) - len(earlier) - added,
        added=added,
        unchanged=len(answers) - added - len(changed),
        changed=changed,
        blank=len(expected) - len(answers),
        strangers=strangers,
        unrecognised=unrecognised(answers, known),
        answers=answers,
        warnings=tuple(warnings),
    )


def slip_warnings(answers: Mapping[str, str], known: Sequence[str], meaning: str) -> list[str]:
    """A warning for each label that is nearly a class. `meaning` says what it counts as instead."""
    return [
        f"{quoted(slip.label)} {meaning}; if you meant {quoted(slip.suggestion)}, answer again."
        for slip in sorted(unrecognised(answers, known), key=lambda slip: slip.label)
        if slip.suggestion
    ]


def answer_warnings(classes: Sequence[str], labels: Sequence[str | None]) -> list[str]:
    """What may be a slip in an audit's answers, since each slip counts as an error."""
    missing = sum(not label for label in labels)
    warnings = [f"No answer was given for {counted(missing, 'node')}; each counts as an error."] if missing else []
    return warnings + slip_warnings({label: label for label in labels if label}, classes, "counts as unknown")


def _loosely(label: str) -> str:
    return normalize("NFKC", label).strip().casefold().removesuffix(".0").lstrip("0")
