"""Each row's fold. Equal rows share one, so none is validated by a model that has seen its copy."""

from functools import cache

from .bins import Bin
from .buckets import (
    N_BUCKETS,
    N_FOLDS,
    Buckets,
    class_counts,
    class_totals,
    first_class,
    weigh_buckets,
)
from .features import Feature
from .groups import bucket_of, group_folds, weigh_groups
from .hashing import row_hash
from .patterns import COARSE_BINS, spread_frequent_patterns
from .table import Row, Table, Value


def assign_folds(table: Table, numbers: list[Feature]) -> list[Row]:
    """The rows with their folds and keys. A frequent pattern becomes one row in each fold."""
    n_classes = len(table.classes)
    hashed = list(zip(pattern_hashes(table, numbers), table.rows, strict=True))
    if table.rows[0].group is not None:
        fold_of = group_folds(weigh_groups(table.rows, n_classes))
        return [row._replace(fold=fold_of[bucket_of(row)], key=h >> 32) for h, row in hashed]

    buckets = weigh_buckets(((h % N_BUCKETS, row) for h, row in hashed), n_classes)
    fold_of = stratified_folds(buckets)
    spread, others = spread_frequent_patterns(
        hashed,
        buckets,
        fold_of,
        is_coarse=all(number.n_bins <= COARSE_BINS for number in numbers),
        has_many_categories=any(len(column.codes) > COARSE_BINS for column in table.columns),
    )
    return spread + [row._replace(fold=fold_of[h % N_BUCKETS], key=h >> 32) for h, row in others]


def pattern_hashes(table: Table, numbers: list[Feature]) -> list[int]:
    """A row's pattern is its bins, its categories, its group and its period."""
    categorical = [j for j, column in enumerate(table.columns) if column.codes]
    hash_of = cache(row_hash)

    def cells(row: Row) -> tuple[Bin | Value, ...]:
        return *[number.bin(row.x) for number in numbers], *[row.x[j] for j in categorical]

    return [hash_of(cells(row), (row.group or 0) + row.period) for row in table.rows]


def stratified_folds(buckets: Buckets) -> dict[int, int]:
    """The buckets go round the folds, those of the rarest class first."""
    counts, totals = class_counts(buckets), class_totals(buckets)
    rarest_first = sorted(range(len(totals)), key=lambda k: (counts[k], totals[k]))
    order = sorted(buckets, key=lambda bucket: first_class(buckets[bucket], rarest_first))
    return {bucket: place % N_FOLDS for place, bucket in enumerate(order)}
