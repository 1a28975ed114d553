"""Seeing why: a tree as text or as a graph, and each column's part in each row's score."""

from csboost.inspection._explain import Explanation, explain
from csboost.inspection._export import export_graphviz, export_text

__all__ = ["Explanation", "explain", "export_graphviz", "export_text"]
