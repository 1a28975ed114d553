"""The result of `explain`, and the reasons that it gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._costs.positive import is_label
from csboost._data.table import Table, read_table
from csboost._model import Link, TextScorer
from csboost._utils.params import check_integer
from csboost._utils.text import one_line
from csboost._utils.typing import Fields, Floats
from csboost.inspection._names import cell_texts

PROBABILITY, VOTE, LOG_ODDS = Link.IDENTITY.value, Link.VOTE.value, Link.LOGIT.value
ROUNDING = 1e-12  # a contribution this small is what is left of terms that cancel
_MOST_TERMS, _SHORT_TEXT = 3, 40  # in a reason


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of `explain`: each column's contribution to each row's score.

    `baseline + contributions.sum(axis=1)` is `scores`, up to rounding.

    Attributes
    ----------
    contributions : ndarray of shape (n_rows, n_features) or (n_rows, n_features, n_classes)
        The first shape where the explanation is of one class, `label`.
    baseline : float or ndarray of shape (n_classes,)
        The score before any column is looked at.
    scores : ndarray of shape (n_rows,) or (n_rows, n_classes)
    label : label or None
        The class that a higher score favours; None where there is a score for each.
    threshold : float, ndarray of shape (n_rows,) or None
        With two classes, the score above which the model predicts `label`. There is one for each
        row under a policy, or where costs were given by outcome.
    scale : str
        What the scores are: "probability", "vote" or "log-odds".
    feature_names : list of str
    classes : ndarray of shape (n_classes,)
    """

    contributions: Floats
    baseline: Any
    scores: Floats
    label: Any
    threshold: Any
    scale: str
    feature_names: list[str]
    classes: NDArray[Any]
    _X: Any = field(repr=False)
    _pos_label: Any = field(repr=False)  # or the class that was asked for
    # By column, the rows whose cell the model has no code for: it is missing, or unseen.
    _uncoded: dict[int, NDArray[np.bool_]] | None = field(default=None, repr=False)
    _vocabularies: tuple[TextScorer, ...] = field(default=(), repr=False)

    def toward(self, label: Any) -> "Explanation":
        """Return the explanation of one class's score."""
        known = self.classes.tolist()
        if not is_label(label) or label not in known:
            raise ValueError(f"label={label!r} is not one of the labels {known}.")
        if label == self.label:
            return self if label == self._pos_label else replace(self, _pos_label=label)
        threshold = self.threshold
        if self.label is None:
            k = known.index(label)
            parts = self.contributions[:, :, k], float(self.baseline[k]), self.scores[:, k]
        elif len(known) == 2:
            whole = float(self.scale == PROBABILITY)
            parts = 0.0 - self.contributions, whole - self.baseline, whole - self.scores
            threshold = None if threshold is None else whole - threshold
        else:
            raise ValueError(f"This explanation is of the class {self.label!r} alone.")
        contributions, baseline, scores = parts
        return replace(
            self,
            contributions=contributions,
            baseline=baseline,
            scores=scores,
            label=label,
            threshold=threshold,
            _pos_label=label,
        )

    def reasons(self, row: int = 0) -> list[tuple[str, float]]:
        """Return one row's ("column = value", contribution), largest first, leaving out zeros.

        For a column that is read as words, the reason names the words that counted most.
        """
        n_rows = len(self._of_one_class())
        if not isinstance(row, int | np.integer) or not -n_rows <= row < n_rows:
            raise ValueError(f"row must be the position of one of the {n_rows} rows; got {row!r}.")
        parts, table = self.contributions[row], read_table(self._X, allow_sparse=True)
        n_reasons = np.count_nonzero(np.abs(parts) > ROUNDING)
        columns = np.argsort(-np.abs(parts), kind="stable")[:n_reasons].tolist()
        rows = np.array([row % n_rows])
        return [
            (self._facts(table, j, rows, self.label, parts[j])[0], float(parts[j])) for j in columns
        ]

    def adverse_reasons(
        self,
        n: int = 3,
        backend: Any = "pandas",
        *,
        feature_groups: Mapping[str, Iterable[Any]] | None = None,
    ) -> Any:
        """Return a table of the `n` columns that most raise each row's probability.

        That is the probability of the positive class, unless another was asked for by `label` or
        `toward`. A column that lowers it is never listed, so a row may have fewer reasons.

        Parameters
        ----------
        n : int, default=3
        backend : {"pandas", "polars", "pyarrow"}, default="pandas"
        feature_groups : dict from name to list of columns, default=None
            Related columns that count as one reason. It has that name, and the sum of their
            contributions.

        Returns
        -------
        table
            One row for each row explained, with the columns `reason_1` ("column = value"),
            `contribution_1`, `reason_2` and so on. They are null where there is no such reason.
        """
        parts = self.toward(self._pos_label).contributions
        group_names: dict[int, str] = {}
        if feature_groups is not None:
            parts, group_names = self._grouped(parts, feature_groups)
        n = min(check_integer("n", n, 1), len(self.feature_names))
        columns = np.argsort(-parts, axis=1, kind="stable")[:, :n]
        parts = np.take_along_axis(parts, columns, axis=1)
        is_adverse = parts > ROUNDING * np.abs(parts[:, :1]).clip(min=1)
        texts, table = np.full(parts.shape, "", object), read_table(self._X, allow_sparse=True)
        for j in np.unique(columns[is_adverse]).tolist():
            places = np.nonzero(is_adverse & (columns == j))
            texts[places] = group_names.get(j) or self._facts(
                table, j, places[0], self._pos_label, 1
            )
        found: Fields = {}
        # Nulls are made last, as pandas 2 would cast them to the text "None".
        with_nulls: Fields = {}
        for k in range(n):
            reason, contribution = f"reason_{k + 1}", f"contribution_{k + 1}"
            found |= {reason: texts[:, k].tolist(), contribution: parts[:, k]}
            has_reason = nw.when(nw.col(reason) != "")
            with_nulls |= {name: has_reason.then(name) for name in (reason, contribution)}
        return self._indexed(nw.from_dict(found, backend=backend).select(**with_nulls).to_native())

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return the contributions as a "pandas", "polars" or "pyarrow" table."""
        frame = nw.from_numpy(self._of_one_class(), self.feature_names, backend=backend)
        return self._indexed(frame.to_native())

    def _grouped(
        self, contributions: Floats, feature_groups: Mapping[str, Iterable[Any]]
    ) -> tuple[Floats, dict[int, str]]:
        """The contributions with each group's sum in its first column, and those columns' names."""
        if not isinstance(feature_groups, Mapping):
            raise ValueError("feature_groups must be a dict from a name to a list of columns.")
        contributions, names, taken = contributions.copy(), {}, set[str]()
        for name, given in feature_groups.items():
            members = [given] if isinstance(given, str) else list(dict.fromkeys(map(str, given)))
            if unknown := [member for member in members if member not in self.feature_names]:
                raise ValueError(
                    f"feature_groups[{name!r}] names {unknown}, which the model has no column for."
                )
            if repeated := sorted(taken.intersection(members)):
                raise ValueError(f"feature_groups has {repeated} in more than one group.")
            if not members:
                continue
            taken.update(members)
            columns = [self.feature_names.index(member) for member in members]
            total = contributions[:, columns].sum(axis=1)
            contributions[:, columns] = 0
            contributions[:, columns[0]] = total
            names[columns[0]] = one_line(name)
        return contributions, names

    def _indexed(self, frame: Any) -> Any:
        if all(map(nw.dependencies.is_pandas_dataframe, (frame, self._X))):
            frame.index = self._X.index
        return frame

    def _facts(
        self, table: Table, j: int, rows: NDArray[np.intp], label: Any, sign: float
    ) -> NDArray[np.object_]:
        """ "column = value" for some rows, whose contributions toward `label` have this `sign`."""
        texts, inverse = cell_texts(table.column(j, rows))
        is_uncoded = np.zeros(len(texts), bool)
        if self._uncoded and j in self._uncoded:
            is_uncoded[inverse] = self._uncoded[j][rows]
        vocabulary = next((one for one in self._vocabularies if one.column == j), None)
        facts = []
        for text, is_unseen in zip(texts, is_uncoded.tolist(), strict=True):
            if text is None:
                fact = "is missing"
            elif vocabulary is not None:
                k = self.classes.tolist().index(label)
                fact = _text_fact(text, vocabulary.telling_terms(text, k, sign, _MOST_TERMS))
            else:
                fact = f"= {text} (unseen category)" if is_unseen else f"= {text}"
            facts.append(one_line(f"{self.feature_names[j]} {fact}"))
        return np.array(facts, object)[inverse]

    def _of_one_class(self) -> Floats:
        if self.label is None:
            raise ValueError(
                f"This explanation is of each of {self.classes.tolist()}; choose one with "
                "toward(label)."
            )
        return self.contributions


def _text_fact(text: str, terms: list[str]) -> str:
    """A short text in full, and of a long one only the terms."""
    quoted = ", ".join(f'"{term}"' for term in terms)
    if len(text) <= _SHORT_TEXT:
        return f"= {text} ({quoted})" if terms else f"= {text}"
    return f"has {quoted}" if terms else f"= {text[:_SHORT_TEXT]}..."
