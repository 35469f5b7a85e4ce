"""Functions that are recorded once for each signature, and then replayed without their Python."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import thread
from gotensor._tracing import structure
from gotensor._tracing.graph import Graph, Signature
from gotensor._tracing.traced import Wrapper
from gotensor.nn import Parameter

# Each graph keeps memory for its temporary values.
_MOST_GRAPHS = 32
_TRACES_BEFORE_WARNING = 20


class Frozen(Wrapper):
    """What `gotensor.trace` makes of a function with `frozen=True`."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__(fn)
        # The most recently used comes first. The list is replaced, never changed, for threads.
        self._graphs: list[Graph] = []
        self._stored_before: tuple[Signature, ...] = ()
        self._traces_in_a_row = 0

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        modes = _C._modes()
        if modes < 0:  # The operators belong to an outer trace, a transform, or recompute().
            return self._fn(*args, **kwargs)
        if thread.modes:  # A TorchFunctionMode must see each call, and may change it.
            return self._fn(*args, **kwargs)
        tensors: Any = args
        shape: Hashable = len(args)
        for argument in (kwargs,) if kwargs else args:
            if type(argument) is not Tensor and not isinstance(argument, Parameter):
                tensors = []
                shape = structure.outline((args, kwargs), tensors, structure.check_argument)
                break
        signature = modes, shape
        for graph in self._graphs:
            if graph._signature == signature and (results := graph._run(tensors)) is not None:
                self._traces_in_a_row = 0
                if graph is not self._latest:
                    self._keep(graph)
                return graph._finish(results, args, kwargs)
        graph, results = self._trace_and_run(signature, tensors)
        return graph._finish(results, args, kwargs)

    def _keep(self, graph: Graph) -> None:
        others = [other for other in self._graphs if other is not graph]
        self._latest, self._graphs = graph, [graph, *others[: _MOST_GRAPHS - 1]]

    def _trace_and_run(self, signature: Signature, tensors: Sequence[Tensor]) -> tuple[Graph, Any]:
        pinned: dict[int, Tensor] = {}
        while True:
            graph = Graph(self._fn, signature, tensors, pinned)
            if (results := graph._run(tensors)) is not None:
                break
            if not (entangled := graph._entangled(tensors)):
                raise RuntimeError("a tensor that the function uses changed while it was traced")
            pinned = pinned | entangled
        self._latest = graph
        if not graph._options_are_steady:
            # An earlier trace may have set an option to the value that it had, which didn't show.
            self._graphs = []
        elif self._is_steady(graph):
            self._keep(graph)
        self._traces_in_a_row += 1
        if self._traces_in_a_row == _TRACES_BEFORE_WARNING:
            warnings.warn(
                f"{_TRACES_BEFORE_WARNING} calls in a row were traced anew, which is slow: a shape "
                "or an argument's value keeps changing, or the function replaces a tensor that it "
                "keeps, or an optimizer's option. Leave out frozen=True",
                stacklevel=3,
            )
        return graph, results

    def _is_steady(self, graph: Graph) -> bool:
        """Whether the graph stands for later calls too.

        A function that stores a tensor may have been setting up its state, so it gets a second
        trace. If it stores and uses what it stored, it carries values that a graph can't.
        """
        stores, uses_stored = _C._graph_leaks(graph._handle)
        if stores and graph._signature not in self._stored_before:
            self._stored_before = (graph._signature, *self._stored_before[: _MOST_GRAPHS - 1])
            return False
        return not (stores and uses_stored)
