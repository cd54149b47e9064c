"""All that the monitor needs of some rows of one day, small enough to read for a whole ledger at once."""

import json
import zlib
from dataclasses import dataclass

import numpy as np

from gerdq_core.base.arrays import IntArray
from gerdq_core.watching.entries import UNANSWERED, Entries
from gerdq_core.watching.tally import Tally, tally

SKETCH = 64


@dataclass(frozen=True, eq=False)
class Digest:
    """The tallies of `everyone` and of those in the random `sample`.

    `delay` is the median time until an outcome was known, or 0 without any. `sketch` holds the SKETCH smallest hashes
    of the rows' ids, which show how often other rows are about the same nodes.
    """

    everyone: Tally
    sample: Tally
    delay: float = 0
    sketch: tuple[int, ...] = ()

    @staticmethod
    def of(entries: Entries, hashes: IntArray, headline: str | None, by_segment: bool = False) -> "Digest":
        everyone, sampled = tally(entries, headline, by_segment), entries.column("sampled")
        sample = (
            tally(entries.take(sampled), headline, by_segment) if sampled.any() else Tally.zeros(entries.classes, ())
        )
        waits = (entries.column("known_at") - entries.column("time"))[entries.y != UNANSWERED]
        delay = float(np.median(waits)) if len(waits) else 0
        return Digest(everyone, sample, delay, tuple(np.sort(hashes)[:SKETCH].tolist()))

    def to_bytes(self) -> bytes:
        """A line of JSON and then the tallies' sums, as little-endian doubles, compressed with zlib."""
        tallies = self.everyone, self.sample
        head = [self.everyone.classes, [each.segments for each in tallies], self.delay, self.sketch]
        sums = b"".join(array.astype("<f8").tobytes() for each in tallies for array in (each.events, each.bins))
        return zlib.compress(json.dumps(head).encode() + b"\n" + sums, 1)

    @staticmethod
    def from_bytes(stored: bytes) -> "Digest":
        head, _, body = zlib.decompress(stored).partition(b"\n")
        classes, segments, delay, sketch = json.loads(head)
        everyone, sample = (Tally.zeros(classes, [(name, value) for name, value in each]) for each in segments)
        sums = np.frombuffer(body, "<f8")
        for array in (everyone.events, everyone.bins, sample.events, sample.bins):
            array[:], sums = sums[: array.size].reshape(array.shape), sums[array.size :]
        return Digest(everyone, sample, delay, tuple(sketch))
