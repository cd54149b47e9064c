"""The report, and the tables, plots and page that users download."""

from gerdq_core.reporting.build import build_report, with_audit
from gerdq_core.reporting.report import Report

__all__ = ["Report", "build_report", "with_audit"]
