"""A DataFrame as a file that the readers take."""

from os import PathLike
from typing import IO, Any


def write_frame(frame: Any, file: str | PathLike[str] | IO[bytes]) -> None:
    """Write Parquet. A column that mixes numbers and text becomes text, as it would in a CSV file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not hasattr(frame, "infer_objects"):
        pq.write_table(pa.table(frame), file)
        return
    frame = frame.rename(columns=str)
    for name in frame.columns[frame.dtypes == "object"]:
        try:
            pa.array(frame[name], from_pandas=True)
        except pa.ArrowException:
            frame[name] = frame[name].map(str, na_action="ignore")
    pq.write_table(pa.Table.from_pandas(frame), file)
