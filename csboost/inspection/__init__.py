"""Reports on a model's decisions, explanations of its scores, and printed trees."""

from csboost.inspection._explain import explain
from csboost.inspection._explanation import Explanation
from csboost.inspection._export import export_graphviz, export_text
from csboost.inspection._monitor.api import monitor
from csboost.inspection._monitor.results import Monitoring
from csboost.inspection._report.api import report
from csboost.inspection._report.results import Report

__all__ = [
    "Explanation",
    "Monitoring",
    "Report",
    "explain",
    "export_graphviz",
    "export_text",
    "monitor",
    "report",
]
