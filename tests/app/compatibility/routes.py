"""The routes as a flat table of what callers may rely on, and the changes to it that would break them.

After adding a route or a field, record it with: python -m tests.app.compatibility.routes
"""

import json
from pathlib import Path

from app.api.application import create_app
from app.settings import Settings

SNAPSHOT = Path(__file__).with_name("routes.json")
_LOWER, _UPPER = ("minimum", "exclusiveMinimum", "minLength"), ("maximum", "exclusiveMaximum", "maxLength")


def current():
    return flatten(create_app(Settings()).openapi())


def flatten(document):
    """`"POST /jobs/gerdq takes body seed"` and the like, each with its types, values and bounds."""
    table = {}

    def walk(place, schema, required=False):
        entry = table.setdefault(place, {"required": True} if required else {})
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        for option in schema.get("anyOf", []):
            walk(place, option)
        if "type" in schema:
            entry["types"] = sorted({*entry.get("types", []), schema["type"]})
        entry.update({key: schema[key] for key in ("enum", "pattern", *_LOWER, *_UPPER) if key in schema})
        for name, field in schema.get("properties", {}).items():
            walk(f"{place} {name}", field, " takes " in place and name in schema.get("required", []))
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                walk(f"{place} *", schema[key])

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            table[route] = {}
            for given in operation.get("parameters", []):
                walk(f"{route} takes {given['name']}", given["schema"], given.get("required", False))
            for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
                walk(f"{route} takes {media_type}", body["schema"])
            for status, response in operation["responses"].items():
                for media_type, body in response.get("content", {}).items():
                    walk(f"{route} gives {status} {media_type}", body.get("schema", {}))
    return table


def breaks(old, new):
    """Every difference that could break a caller who was written against `old`."""
    found = [f"{place}: gone" for place in old if place not in new]
    for place, now in new.items():
        if place in old:
            changes = _narrowed(old[place], now) if " takes " in place else _widened(old[place], now)
            found += [f"{place}: {change}" for change in changes]
        elif now.get("required") and place.rpartition(" ")[0].removesuffix(" takes") in old:
            found.append(f"{place}: new and required")
    return found


def _narrowed(old, new):
    for key, value in new.items():
        before = old.get(key)
        if before is None:
            broken = True
        elif key in ("types", "enum"):
            broken = not set(before) <= set(value)
        else:
            broken = value > before if key in _LOWER else value < before if key in _UPPER else value != before
        if broken:
            yield f"{key} was {before}, is {value}"


def _widened(old, new):
    if "types" in old and not set(new.get("types", ["any"])) <= set(old["types"]):
        yield f"types was {old['types']}, is {new.get('types')}"


if __name__ == "__main__":
    table = current()
    if SNAPSHOT.exists() and (broken := breaks(json.loads(SNAPSHOT.read_text()), table)):
        raise SystemExit("\n".join(broken))
    lines = (f"{json.dumps(place)}: {json.dumps(entry)}" for place, entry in sorted(table.items()))
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
