"""Gives each method its share of the table and of the arguments that go to `fit`."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils import indexable

from csboost._data.groups_and_time import is_column_name, resolve_groups_and_time
from csboost._data.targets import check_row_values
from csboost._utils.arguments import arguments_for, takes_weights
from csboost._utils.indexing import rows_of
from csboost._utils.nested_params import seed_unseeded, with_pos_label
from csboost._utils.typing import Fields
from csboost._utils.wrappers import resamples
from csboost.model_selection._splits import Rows, check_metadata


def indexable_table(X: Any) -> tuple[Any, int]:
    """X in a form whose rows can be taken, and their number."""
    if not hasattr(X, "shape") and not hasattr(X, "__len__"):
        raise ValueError(f"X must be an array or a DataFrame in memory; got {type(X).__name__}.")
    (X,) = indexable(X)
    return X, X.shape[0] if hasattr(X, "shape") else len(X)


@dataclass(frozen=True)
class TrainingData:
    table: Any
    features: Any  # without the column that `groups` names
    groups_column: Any
    row_arguments: Fields  # with a value for each row
    pos_label: Any

    @classmethod
    def read(
        cls, X: Any, n_rows: int, pos_label: Any, groups: Any, time: Any, **row_values: Any
    ) -> Self:
        features, group_values, time_values = resolve_groups_and_time(X, groups, time)
        row_arguments = check_metadata(n_rows, groups=group_values, time=time_values) | {
            name: check_row_values(values, n_rows, name)
            for name, values in row_values.items()
            if values is not None
        }
        groups_column = groups if is_column_name(groups) else None
        return cls(X, features, groups_column, row_arguments, pos_label)

    def new_model(self, method: Any, seed: int) -> Any:
        return seed_unseeded(with_pos_label(method, self.pos_label), seed)

    def table_for(self, model: Any) -> Any:
        return self.table if self._takes_groups_by_name(model) else self.features

    def fit_arguments(self, model: Any, rows: Rows) -> Fields:
        # A method may have no use for costs, groups or time, but must count rows.
        if "sample_weight" in self.row_arguments and not takes_weights(model):
            raise TypeError("its fit takes no sample_weight")
        arguments = arguments_for(model, "fit", self.row_arguments)
        if arguments and resamples(model):
            name = next(iter(arguments)).rpartition("__")[2]
            raise TypeError(f"its sampler changes the rows, which {name} cannot follow")
        arguments = {name: rows_of(values, rows) for name, values in arguments.items()}
        if self._takes_groups_by_name(model):
            arguments["groups"] = self.groups_column
        return arguments

    def _takes_groups_by_name(self, model: Any) -> bool:
        """A policy may read that column as its `unit` or `per`, and keeps it from the features."""
        return self.groups_column is not None and hasattr(model, "select")
