"""The report, and the tables, plots and page that users download."""

from gerdq_core.reporting.build import build_report
from gerdq_core.reporting.judging import with_audit, with_evidence
from gerdq_core.reporting.report import Report

__all__ = ["Report", "build_report", "with_audit", "with_evidence"]
