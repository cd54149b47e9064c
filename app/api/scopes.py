"""What each route asks of a key. A route that is not listed here answers nobody."""

from fastapi import Request
from starlette.exceptions import HTTPException

from app.settings import KeyScope

_READ_OR_LABEL = (
    "get_job",
    "list_audits",
    "get_audit",
    "download_audit_sheet",
    "get_review_queue",
    "get_review_answers",
    "download_review_sheet",
    "get_item",
)
ROUTES: dict[KeyScope, tuple[str, ...]] = {
    "read": (
        *("list_graphs", "get_graph", "list_versions", "list_scores", "list_labels", "get_labels", "download_labels"),
        *("list_jobs", "follow_job", "get_comparison", "get_node", "find_node"),
        *("download_predictions", "download_edges", "download_adjacency", "download_model"),
        *("get_report", "get_report_page", "list_plots", "get_plot", "get_png_plot"),
        *("get_threshold", "download_accepted", "get_prediction_sets", "get_unknown_flags"),
        *("get_explanation", "get_influences", "download_worklist", "get_worklist_curve", "get_segments"),
        *("get_ledger", "get_monitor"),
        *("list_models", "get_model", "list_model_history", "get_metrics"),
        *_READ_OR_LABEL,
    ),
    "label": (
        *("add_audit_answers", "answer_audit", "add_audit_sheet", "add_review_answers", "add_review_sheet"),
        "hold_nodes",
        *_READ_OR_LABEL,
    ),
    "predict": ("predict_by_job", "predict_by_name"),
    "write": (
        *("upload_graph", "upload_version", "upload_labels", "upload_scores", "rename_graph"),
        *("submit_gerdq", "submit_calibrate", "submit_score", "rerun_job", "rename_job", "cancel_job"),
        *("draw_audit", "extend_audit", "name_model", "roll_back_model", "configure_model"),
        *("send_outcomes", "outcomes_as_labels"),
    ),
    "delete": ("delete_graph", "delete_labels", "delete_job", "delete_audit", "delete_model", "erase_from_ledger"),
}
PUBLIC_ROUTES = ("get_health", "get_readiness")


def accepted(route_name: str) -> list[KeyScope]:
    """The scopes of which any one opens the route."""
    return [scope for scope, names in ROUTES.items() if route_name in names]


async def require(request: Request) -> None:
    """Refuse a caller whose key, as the guard found it, has none of the route's scopes."""
    if (name := request.scope["route"].name) in PUBLIC_ROUTES:
        return
    held, wanted = request.state.scopes, accepted(name)
    if not set(wanted) & set(held):
        raise HTTPException(
            403,
            f"This takes an API key with the scope {' or '.join(wanted)}, and yours has only {', '.join(held)}; "
            "ask whoever runs the server for another.",
            {"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{" ".join(wanted[:1])}"'},
        )
