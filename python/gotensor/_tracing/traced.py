"""Functions that are recorded once for each signature, and then replayed."""

import functools
import warnings
from collections.abc import Callable, Hashable, Sequence
from types import MethodType
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import thread
from gotensor._tracing import structure
from gotensor._tracing.graph import Graph, Signature
from gotensor._tracing.guards import Slot
from gotensor.nn import Parameter

# Each graph keeps memory for its temporary values.
_MOST_GRAPHS = 32
_MOST_CARRIED = 1024
_TRACES_BEFORE_WARNING = 20


class Traced:
    """What `gotensor.trace` makes of a function."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self._fn = fn
        # The most recently used comes first. The list is replaced, never changed, for threads.
        self._graphs: list[Graph] = []
        self._latest: Graph | None = None
        # The attributes whose tensors each call hands to the next, as further arguments.
        self._carried: tuple[Slot, ...] = ()
        self._stored_before: set[int] = set()
        self._traces_in_a_row = 0

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy, as of a model that holds this, has to trace its own tensors.
        return Traced, (self._fn,)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    @property
    def graph(self) -> Graph:
        """The graph that the last call ran."""
        if self._latest is None:
            raise RuntimeError("there is no graph until the function has been called")
        return self._latest

    def __str__(self) -> str:
        return repr(self) if self._latest is None else str(self._latest)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        modes = _C._modes()
        if modes < 0:  # The operators belong to an outer trace, or to recompute().
            return self._fn(*args, **kwargs)
        if thread.modes:  # A TorchFunctionMode must see each call, and may change it.
            return self._fn(*args, **kwargs)
        tensors: Any = args
        shape: Hashable = len(args)
        carried = self._carried
        for argument in (kwargs,) if kwargs or carried else args:
            if type(argument) is not Tensor and not isinstance(argument, Parameter):
                tensors, given = [], (args, kwargs, [slot.get() for slot in carried])
                shape = structure.outline(given, tensors, structure.check_argument)
                break
        signature = modes, shape, carried
        for graph in self._graphs:
            if graph._signature == signature and graph._guards.hold():
                results = graph._run(tensors)
                if results is not None:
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
        if newly_carried := [slot for slot in graph._carried if slot not in self._carried]:
            self._carried = (*self._carried, *newly_carried)[-_MOST_CARRIED:]
        elif self._is_steady(graph):
            self._keep(graph)
        self._traces_in_a_row += 1
        if self._traces_in_a_row == _TRACES_BEFORE_WARNING:
            warnings.warn(
                f"{_TRACES_BEFORE_WARNING} calls in a row were traced anew, which is slow: a shape "
                "or a Python value that it reads keeps changing, or the function replaces a tensor "
                "that it keeps, or an optimizer's option",
                stacklevel=3,
            )
        return graph, results

    def _is_steady(self, graph: Graph) -> bool:
        """Whether the function would do the same again, as far as a trace can tell.

        One that stores a tensor may have been setting up its state, so it gets a second trace.
        If it stores and uses what it stored, it carries values that a graph can't.
        """
        stores, uses_stored = _C._graph_leaks(graph._handle)
        if (stores or graph._stores) and hash(graph._signature) not in self._stored_before:
            self._stored_before.add(hash(graph._signature))
            return False
        return graph._options_are_steady and not (stores and uses_stored)
