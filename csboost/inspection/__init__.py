"""Seeing why, and how well: trees as text, each column's part in a score, and a report."""

from csboost.inspection._explain import Explanation, explain
from csboost.inspection._export import export_graphviz, export_text
from csboost.inspection._report import Report, report

__all__ = ["Explanation", "Report", "explain", "export_graphviz", "export_text", "report"]
