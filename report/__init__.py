"""Labels and thumbnails become one HTML file."""

from .page import check_report_path, write_report

__all__ = ["check_report_path", "write_report"]
