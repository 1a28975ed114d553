"""Where the training rows are: in this process, or in parts on a cluster.

The rows pass through stages, each a class of its own:

    EncodedRows -> BinnedRows -> FoldedRows -> ClassRows -> BoostedRows -> HeldOutRows

The fit never holds a stage. It hands a `RowSource` a function of one part of the rows, which must
be a module's function or a class's method, so that a cluster can send it by name.
"""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import BinnedRows, Binner
from csboost._costboost.sample import EncodedRows, Sample

Arguments = ParamSpec("Arguments")
Stage = TypeVar("Stage")
Stage_co = TypeVar("Stage_co", covariant=True)
Next = TypeVar("Next")
Result = TypeVar("Result")
Request = TypeVar("Request")


class RowSource(Protocol[Stage_co]):
    """All parts of the rows, at one stage. Every function must be deterministic."""

    def total(
        self,
        function: Callable[Concatenate[Stage_co, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Add up, with `+`, the results of a function that leaves the parts as they are."""

    def update(
        self,
        function: Callable[Concatenate[Stage_co, Arguments], None],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> None:
        """Change each part."""

    def advance(
        self, function: Callable[[Stage_co, Request], Result], request: Request, replay: Request
    ) -> Result:
        """Change each part, and add up the results.

        `replay` makes the same change more cheaply, for a part that was lost and is made again.
        """

    def derive(
        self,
        function: Callable[Concatenate[Stage_co, Arguments], Next],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> "RowSource[Next]":
        """Make another stage of each part, which lasts as long as the source that is returned."""


class TableSource(Protocol):
    """The encoded table, of which a cluster holds only a partition at a time."""

    def sample(self, n_classes: int) -> Sample:
        """The sum of `Sample.draw` over the table's parts."""

    def bin(self, binner: Binner, n_classes: int) -> RowSource[BinnedRows]:
        """A fit calls this once."""


class LocalRows(RowSource[Stage]):
    """A `RowSource` with one part, in this process."""

    def __init__(self, rows: Stage) -> None:
        self.rows = rows

    def total(
        self,
        function: Callable[Concatenate[Stage, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        return function(self.rows, *arguments, **keywords)

    def update(
        self,
        function: Callable[Concatenate[Stage, Arguments], None],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> None:
        function(self.rows, *arguments, **keywords)

    def advance(
        self, function: Callable[[Stage, Request], Result], request: Request, replay: Request
    ) -> Result:
        return function(self.rows, request)

    def derive(
        self,
        function: Callable[Concatenate[Stage, Arguments], Next],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> RowSource[Next]:
        return LocalRows(function(self.rows, *arguments, **keywords))


class LocalTable:
    """A `TableSource` in this process."""

    def __init__(self, rows: EncodedRows, pool: ThreadPool) -> None:
        self._rows, self._pool = rows, pool

    def sample(self, n_classes: int) -> Sample:
        return Sample.draw(self._rows, n_classes, self._pool)

    def bin(self, binner: Binner, n_classes: int) -> RowSource[BinnedRows]:
        return LocalRows(binner.bin(self._rows, n_classes, self._pool))
