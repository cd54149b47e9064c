"""What the generated OpenAPI document cannot know: the middleware's refusals, and the shape of errors."""

from typing import Any

from app.api import scopes
from app.api.guard import PUBLIC
from app.api.problems import MEDIA_TYPE, Problem

_MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The server has API keys, and the request holds none of them.",
    403: "The key lacks the scope. Without API keys: the request comes from another site, or names an unknown host.",
    404: "Something that the request names does not exist.",
    409: "Its state does not allow this: a job has not succeeded, has already ended, or still needs it.",
    413: "The input is past a limit.",
    415: "A file is of a kind that is never read, such as a pickle.",
    422: "The request cannot succeed as it is.",
    429: "The queue of jobs, predictions or uploads is full; see Retry-After.",
    503: "A server is down, the temporary folder is full, or a model did not answer in time; see Retry-After.",
    507: "The database's disk is full; deleting jobs or graphs makes room.",
}


def complete(document: dict[str, Any], needs_key: bool) -> dict[str, Any]:
    components = document["components"]
    keys = "One of GERDQ_API_KEYS, which have every scope, or of GERDQ_SCOPED_KEYS."
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer", "description": keys}}
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    components["schemas"]["Problem"] = Problem.model_json_schema()
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    components["responses"] = {
        _name(code): {"description": text, "content": content} for code, text in _MEANINGS.items()
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if not PUBLIC.fullmatch(path):
                any_of = [{"key": [scope]} for scope in scopes.accepted(operation["operationId"])]
                # An empty requirement makes the key optional.
                operation["security"] = any_of if needs_key else [*any_of, {}]
            for code in sorted(_refusals(path, method, operation)):
                operation["responses"][str(code)] = {"$ref": f"#/components/responses/{_name(code)}"}
    return document


def _refusals(path: str, method: str, operation: dict[str, Any]) -> set[int]:
    if PUBLIC.fullmatch(path):
        return {503} if path == "/ready" else set()
    codes = {401, 403, 422, 503} | (set() if method == "get" else {507})
    if "{" in path or (path, method) == ("/graphs", "post"):
        codes |= {404, 409}
    if body := operation.get("requestBody"):
        codes |= {400, 413} | ({415, 429} if "multipart/form-data" in body["content"] else set())
    if method == "post" and "202" in operation["responses"]:
        codes |= {404, 409, 429}
    if path.endswith("/predict"):
        codes.add(429)
    return codes


def _name(code: int) -> str:
    return f"Problem{code}"
