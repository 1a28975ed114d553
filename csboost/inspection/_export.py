"""A tree as indented text, or in Graphviz's DOT language."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from csboost._base import trees_of
from csboost._c45.classifier import C45Classifier
from csboost._core.predict import most_likely
from csboost._utils.params import check_integer
from csboost._utils.text import one_line
from csboost._utils.wrappers import unwrap
from csboost.inspection._names import column_names, number_text

# Light enough for black text.
_FILLS = ("#cfe3f5", "#fbd9b5", "#d5ecd0", "#e5d5ee", "#f7f0b9", "#f6d0dd", "#cdeeee", "#e2e2e2")
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


class _Step(NamedTuple):
    """A node, and the branch that leads to it."""

    parent: int  # its position among the steps; -1 for the root
    depth: int
    condition: str  # on the parent's column
    column: str | None  # that it splits on; None at a leaf, or where the tree is cut short
    prediction: int  # the index of its class
    summary: str


def export_text(
    tree: Any, *, feature_names: Iterable[Any] | None = None, max_depth: int | None = None
) -> str:
    """Return a tree as text, with a line for each branch.

    A leaf reads `class (weight/errors)`: the training weight that reached it, in rows, and how
    much of that is of another class. A row with a missing value takes every branch.

    Parameters
    ----------
    tree : C45Classifier
        Fitted. It may be one of a booster's `estimators_`, end a pipeline or win a search.
    feature_names : list of str, default=None
        None is the names seen in `fit`, else x0, x1 and so on.
    max_depth : int, default=None
        The most splits to show on any path.

    Examples
    --------
    >>> from csboost import C45Classifier
    >>> tree = C45Classifier().fit([[1], [2], [3], [4]], ["well", "well", "sick", "sick"])
    >>> print(export_text(tree, feature_names=["dose"]))
    dose <= 2: well (2)
    dose > 2: sick (2)
    """
    steps = list(_walk(tree, feature_names, max_depth))
    lines = [
        f"{'|   ' * (step.depth - 1)}{steps[step.parent].column} {step.condition}"
        + ("" if step.column is not None else f": {step.summary}")
        for step in steps[1:]
    ]
    return "\n".join(lines) or steps[0].summary


def export_graphviz(
    tree: Any, *, feature_names: Iterable[Any] | None = None, max_depth: int | None = None
) -> str:
    """Return a tree in the DOT language, for `dot -Tsvg` or `graphviz.Source`.

    Each leaf has its class's colour. The parameters are those of `export_text`.
    """
    lines = [
        "digraph tree {",
        '  graph [ordering="out"];',
        '  node [shape="box", style="filled,rounded", fillcolor="white", fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    for number, step in enumerate(_walk(tree, feature_names, max_depth)):
        if step.column is None:
            fill = _FILLS[step.prediction % len(_FILLS)]
            lines.append(f'  {number} [label={_quoted(step.summary)}, fillcolor="{fill}"];')
        else:
            lines.append(f"  {number} [label={_quoted(step.column)}];")
        if number:
            lines.append(f"  {step.parent} -> {number} [label={_quoted(' ' + step.condition)}];")
    return "\n".join([*lines, "}", ""])


def _walk(
    estimator: Any, feature_names: Iterable[Any] | None, max_depth: int | None
) -> Iterator[_Step]:
    """Yield the nodes depth first. A stack stands in for recursion, as trees can be very deep."""
    model, transformers = unwrap(estimator)
    if not isinstance(model, C45Classifier):
        members = getattr(model, "estimators_", [None])
        hint = " Pass one of its estimators_." if isinstance(members[0], C45Classifier) else ""
        raise TypeError(f"tree must be a C45Classifier; got {type(model).__name__}.{hint}")
    if max_depth is not None:
        check_integer("max_depth", max_depth, 1)
    names = list(map(one_line, column_names(model, transformers, feature_names)))
    labels = list(map(one_line, model.classes_.tolist()))
    (tree,), schema = trees_of(model).ensemble.trees, trees_of(model).schema
    predictions, first_child = most_likely(tree.proba).tolist(), tree.first_child.tolist()
    totals = tree.class_weights.sum(axis=1).tolist()

    # (node, parent's step, depth, condition, whether it is the empty leaf under that node)
    stack = [(0, -1, 0, "", False)]
    number = -1
    while stack:
        node, parent, depth, condition, is_empty = stack.pop()
        number += 1
        prediction, feature = predictions[node], int(tree.feature[node])
        weight = 0.0 if is_empty else totals[node]
        errors = 0.0 if is_empty else weight - tree.class_weights[node, prediction]
        summary = f"{labels[prediction]} ({_weights_text(weight, errors)})"
        if is_empty or feature < 0:
            yield _Step(parent, depth, condition, None, prediction, summary)
            continue
        if depth == max_depth:
            yield _Step(parent, depth, condition, None, prediction, f"{summary} ...")
            continue
        yield _Step(parent, depth, condition, names[feature], prediction, summary)
        children = range(first_child[node], first_child[node] + tree.n_children[node])
        column = schema.columns[feature]
        categories = column.categories
        if not categories:
            cut = (column.text if column.kind.is_temporal else number_text)(tree.threshold[node])
            conditions = [f"<= {cut}", f"> {cut}"]
        else:
            conditions = [f"= {one_line(categories[tree.branch[child]])}" for child in children]
            if len(children) < len(categories):
                stack.append((node, number, depth + 1, "is another category", True))
        for child, text in zip(children[::-1], conditions[::-1], strict=True):
            stack.append((child, number, depth + 1, text, False))


def _weights_text(weight: float, errors: float) -> str:
    both = [number_text(round(float(value), 2)) for value in (weight, max(errors, 0.0))]
    return both[0] if both[1] == "0" else "/".join(both)


def _quoted(text: str) -> str:
    """Graphviz reads backslash codes and HTML entities even inside quotes."""
    return f'"{text.translate(_DOT_ESCAPES)}"'
