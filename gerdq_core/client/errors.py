"""What can go wrong between the client and a server."""

from typing import TYPE_CHECKING

from gerdq_core.errors import GerdqError

if TYPE_CHECKING:
    from gerdq_core.client.replies.jobs import Job


class ApiError(GerdqError):
    """The server refused a request. `request_id` finds it in the server's log."""

    def __init__(self, status: int, detail: str, request_id: str | None = None) -> None:
        super().__init__(status, detail, request_id)
        self.status, self.detail, self.request_id = status, detail, request_id

    def __str__(self) -> str:
        return self.detail


class Unreachable(GerdqError, ConnectionError):
    """No answer came, even after the retries."""


class JobFailed(GerdqError):
    """The job that was waited for failed or was cancelled."""

    def __init__(self, job: "Job") -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        job = self.job
        return f"Job {job.id} was cancelled." if job.state == "cancelled" else f"Job {job.id} failed: {job.error}"


class WaitTimeout(GerdqError, TimeoutError):
    """The wait is over, and the job goes on."""
