"""Writes an ONNX graph as a sequence of calls."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, TypeProto, ValueInfoProto, helper, numpy_helper

# The name of a tensor in the graph. Where one is taken, anything else is a constant.
Tensor = str

# The oldest that can match a double against categories. Left to itself, onnx writes its newest,
# which the runtimes take months to follow.
_OPSETS = {"": 18, "ai.onnx.ml": 4}


class Pass(NamedTuple):
    """What one pass through a loop gives."""

    state: Sequence[Tensor] = ()
    pieces: Sequence[Tensor] = ()  # each is joined to those of the earlier passes
    again: Tensor | None = None


class Graph:
    def __init__(self, taken: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.opsets = dict(_OPSETS)
        self._taken = set(taken)
        self._numbers = count()

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Tensor:
        return self.op_with_outputs(1, kind, *inputs, **attributes)[0]

    def op_with_outputs(self, n: int, kind: str, *inputs: Any, **attributes: Any) -> list[Tensor]:
        outputs = [self._new_name() for _ in range(n)]
        names = list(map(self.tensor, inputs))
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def tensor(self, value: Any) -> Tensor:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), self._new_name()))
        return self.constants[-1].name

    def cast(self, values: Tensor, dtype: type) -> Tensor:
        return self.op("Cast", values, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, values: Tensor, *shape: int) -> Tensor:
        return self.op("Reshape", values, integers(*shape))

    def take(self, vector: Any, positions: Tensor) -> Tensor:
        """`vector[positions]`. On single numbers this is several times faster than Gather."""
        return self.op("GatherElements", vector, positions)

    def columns(self, matrix: Tensor, positions: NDArray[np.int64]) -> Tensor:
        """`matrix[:, positions]`."""
        shape = self.op("Concat", self.length(matrix), integers(len(positions)), axis=0)
        return self.op("GatherElements", matrix, self.op("Expand", positions, shape), axis=1)

    def where(self, mask: Tensor) -> Tensor:
        return self.reshape(self.op("NonZero", mask), -1)

    def length(self, values: Tensor) -> Tensor:
        """As a vector of one number."""
        return self.op("Shape", values, end=1)

    def loop(
        self,
        body: Callable[..., Pass],
        *,
        times: Any = "",
        start: Any = True,
        state: Sequence[tuple[Any, type]] = (),
        empties: Sequence[NDArray[Any]] = (),
    ) -> list[Tensor]:
        """Run `body(pass number, *state)`, and return the last state and the joined pieces.

        `state` holds first values and their types, and `empties` what no passes would give.
        """
        firsts = [first for first, _ in state]
        firsts += [self.op("SequenceConstruct", empty) for empty in empties]
        kinds = [_type(np.bool_, []), *(_type(dtype) for _, dtype in state)]
        kinds += [helper.make_sequence_type_proto(_type(empty.dtype)) for empty in empties]
        number, *before = (self._new_name() for _ in range(len(kinds) + 1))

        outer, self.nodes = self.nodes, []
        given = body(number, *before[1 : len(state) + 1])
        after = [self.op("Identity", value) for value in (given.again or before[0], *given.state)]
        for sequence, piece in zip(before[len(state) + 1 :], given.pieces, strict=True):
            after.append(self.op("SequenceInsert", sequence, piece))
        inputs = _declared([number, *before], [_type(np.int64, []), *kinds])
        inner = helper.make_graph(self.nodes, "pass", inputs, _declared(after, kinds))
        self.nodes = outer

        lasts = self.op_with_outputs(len(firsts), "Loop", times, start, *firsts, body=inner)
        joined = [self.op("ConcatFromSequence", last, axis=0) for last in lasts[len(state) :]]
        return lasts[: len(state)] + joined

    def _new_name(self) -> str:
        return next(name for n in self._numbers if (name := f"_{n}") not in self._taken)


def integers(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


def declare(name: str, dtype: Any, *shape: int | str) -> ValueInfoProto:
    """An input or output, with any number of rows."""
    return helper.make_value_info(name, _type(dtype, ["n", *shape]))


def check_text(texts: Iterable[str], what: str) -> None:
    """Runtimes pass text as UTF-8, and through C's strings."""
    for text in texts:
        if "\0" in text or text.encode(errors="replace").decode() != text:
            raise ValueError(
                f"ONNX cannot hold {text!r}, which is {what}: it has a null character or is not "
                "valid Unicode. Change it and fit again."
            )


def _type(dtype: Any, shape: list[Any] | None = None) -> TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def _declared(names: list[str], kinds: list[TypeProto]) -> list[ValueInfoProto]:
    return [helper.make_value_info(*pair) for pair in zip(names, kinds, strict=True)]
