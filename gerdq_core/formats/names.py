"""The names that exports give their columns. In each tuple, earlier names win."""

import re
from functools import lru_cache

from gerdq_core.data.spelling import fold as fold

ID = (":id", "~id", "_id", "nodeid", "id", "node")
SOURCE = (
    *(":startid", "~from", "_start", "start.id", "sourcenodeid", "fromnodeid", "srcid", "sourceid", "fromid"),
    *("source", "src", "from", "sourcenode", "fromnode", "node1", "id1"),
)
TARGET = (
    *(":endid", "~to", "_end", "end.id", "targetnodeid", "tonodeid", "dstid", "targetid", "toid"),
    *("target", "dst", "to", "targetnode", "tonode", "destination", "dest", "node2", "id2"),
)
END_PAIRS = (*zip(SOURCE[:14], TARGET, strict=False), ("source", "destination"), ("node1", "node2"), ("id1", "id2"))
OWN_ID, OWN_SOURCE, OWN_TARGET = ID[:3], SOURCE[:4], TARGET[:4]
"""The names that graph databases reserve, so that they are structure and no guess."""
WEIGHT = ("weight", "weights", "edgeweight")
LABEL = ("label",)
NODE_LABELS = (":label", "~label", "_labels", "labels", "labelv")
"""What property graphs call their nodes' types."""
NODE_TYPE = (*NODE_LABELS, "nodetype", "ntype", "type")
EDGE_TYPE = (
    *(":type", "~label", "_type", "labele", "relationshiptype", "edgetype", "etype", "reltype", "relationtype"),
    *("type", "relationship", "relation", "interaction"),
)
EDGE_ID = ("edgeid", "relationshipid", "networkxkey")
SPLIT = ("split",)
TIME = ("time", "timestamp", "eventtime", "datetime", "date", "ts", "createdat", "created")
LABEL_TIME = ("time", "asof", "timestamp")
KNOWN_AT = ("knownat",)
MASKS = (("trainmask",), ("valmask", "validmask", "validationmask"), ("testmask",), ("randommask",))

NODE_HEADER = frozenset((*ID, *LABEL, *NODE_LABELS, *SPLIT, *(name for mask in MASKS for name in mask)))
EDGE_HEADER = frozenset((*SOURCE, *TARGET, *WEIGHT, "suid"))

_TYPE = re.compile(
    r"(?<=.):(string|char|int|integer|long|short|byte|float|double|bool|boolean|point|duration|(local)?(date|time|datetime))"
    r"(\((single|set)\))?(\[\])?(\{.*\})?$"
)
_NEO4J_FIELD = re.compile(r":(id|start_id|end_id|label|type|ignore)(?:\((.*)\))?(?:\{.*\})?$", re.IGNORECASE)


def clean(name: str) -> str:
    return name.replace("\0", "").replace("\ufeff", "").strip()


def key(name: str) -> str:
    """A column's name as it stays from one export to the next: folded, and without a `:type`."""
    return _TYPE.sub("", fold(name))


@lru_cache(maxsize=2**14)
def convention(name: str) -> str:
    """The name as the tuples above spell it: `Node ID` and `node_id` are `nodeid`, `movie:ID(Film)` is `:id`."""
    field = _NEO4J_FIELD.search(name)
    return re.sub(r"(?<=.)[ _-]", "", f":{field[1].lower()}" if field else key(name))


def id_space(name: str) -> str:
    """The `Space` of Neo4j's `:ID(Space)`, or nothing."""
    field = _NEO4J_FIELD.search(name)
    return (field[2] or "") if field else ""


def is_row_number(name: str) -> bool:
    """Whether this is how pandas, R or Spark head the index that they write beside a table."""
    return re.fullmatch(r"|unnamed: \d+|__index_level_\d+__|_c0", key(name)) is not None
