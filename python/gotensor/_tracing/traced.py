"""Functions that are recorded once for each signature, and then replayed."""

import functools
import traceback
import warnings
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from types import MethodType
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._traced_steps import following_options
from gotensor._tracing import structure
from gotensor._tracing.attributes import following_attributes

# Each graph keeps memory for its temporary values.
_MOST_GRAPHS = 32
_TRACES_BEFORE_WARNING = 20
_PACKAGE = Path(__file__).parents[1]


class Graph:
    """What a function did for one signature. It prints as text, a line for each kernel."""

    def __init__(self, fn: Callable[..., Any], signature: Any, tensors: Sequence[Tensor]) -> None:
        self._signature = signature

        def call(proxies: Sequence[Tensor]) -> list[Tensor]:
            if isinstance(signature[1], int):
                args, kwargs = proxies, {}
            else:
                args, kwargs = structure.fill(signature[1], iter(proxies))
            results: list[Tensor] = []
            with following_attributes() as self._attributes, following_options() as options:
                returned = fn(*args, **kwargs)
            self._changes_options = options.changed
            self._outline = structure.outline(returned, results, structure.check_result)
            return results

        try:
            self._handle = _C._trace(call, tensors)
        except RuntimeError as error:
            _name_the_line(error)
            raise

    def __str__(self) -> str:
        return _C._graph_text(self._handle)

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return _C._graph_dot(self._handle)

    @property
    def workspace_bytes(self) -> int:
        """The memory that the graph keeps between calls, which its temporary values share."""
        return _C._graph_workspace(self._handle)

    def _finish(self, results: tuple[Tensor, ...]) -> Any:
        for attributes, training in self._attributes.modes_set:
            attributes["training"] = training
        return results[0] if self._outline is None else structure.fill(self._outline, iter(results))


def _name_the_line(error: RuntimeError) -> None:
    """Adds the program's own last line to an error about something that can't be traced."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    if own and "while tracing" in str(error):
        error.args = (f"{error}\n  at {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}",)


class Traced:
    """What `gotensor.trace` makes of a function."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self._fn = fn
        # The most recently used comes first. The list is replaced, never changed, for threads.
        self._graphs: list[Graph] = []
        self._latest: Graph | None = None
        self._stored_before: set[Hashable] = set()
        self._traces_in_a_row = 0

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
        tensors: Any = args
        shape: Hashable = len(args)
        for argument in (kwargs,) if kwargs else args:
            if not isinstance(argument, Tensor):
                tensors = []
                shape = structure.outline((args, kwargs), tensors, structure.check_argument)
                break
        signature = modes, shape
        for graph in self._graphs:
            if graph._signature == signature and graph._attributes.hold():
                results = _C._graph_run(graph._handle, tensors)
                if results is not None:
                    self._traces_in_a_row = 0
                    if graph is not self._latest:
                        self._keep(graph)
                    return graph._finish(results)
        return self._trace_and_run(signature, tensors)

    def _keep(self, graph: Graph) -> None:
        others = [other for other in self._graphs if other is not graph]
        self._latest, self._graphs = graph, [graph, *others[: _MOST_GRAPHS - 1]]

    def _trace_and_run(self, signature: Hashable, tensors: Sequence[Tensor]) -> Any:
        graph = self._latest = Graph(self._fn, signature, tensors)
        results = _C._graph_run(graph._handle, tensors)
        if results is None:
            raise RuntimeError("a tensor that the function uses changed while it was traced")
        if self._is_steady(graph):
            self._keep(graph)
        self._traces_in_a_row += 1
        if self._traces_in_a_row == _TRACES_BEFORE_WARNING:
            warnings.warn(
                f"{_TRACES_BEFORE_WARNING} calls in a row were traced anew, which is slow: a shape "
                "or a Python argument keeps changing, or the function replaces a tensor that it "
                "keeps, or an optimizer's option",
                stacklevel=3,
            )
        return graph._finish(results)

    def _is_steady(self, graph: Graph) -> bool:
        """Whether the function would do the same again, as far as a trace can tell.

        One that stores a tensor may have been setting up its state, so it gets a second trace.
        If it stores and uses what it stored, it carries values that a graph can't.
        """
        stores, uses_stored = _C._graph_leaks(graph._handle)
        if stores and graph._signature not in self._stored_before:
            self._stored_before.add(graph._signature)
            return False
        return not graph._changes_options and not (stores and uses_stored)
