"""One recording of a frozen function, with what each call has to do about it in Python."""

import functools
import traceback
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._errors import code_of
from gotensor._tracing import edits, structure
from gotensor._tracing.steps import following_options
from gotensor._tracing.traced import Listing

# The modes, and the arguments' outline, or their number if all are tensors.
Signature = tuple[int, Hashable]

_PACKAGE = Path(__file__).parents[1]


class Graph(Listing):
    """What a function did for one signature. It prints as text, a line for each kernel."""

    def __init__(
        self,
        fn: Callable[..., Any],
        signature: Signature,
        tensors: Sequence[Tensor],
        pinned: dict[int, Tensor],
    ) -> None:
        """Traces fn. It gets the pinned arguments themselves, and so captures them."""
        self._signature, self._pinned = signature, pinned
        try:
            super().__init__(
                _C._trace(functools.partial(self._record, fn), self._unpinned(tensors))
            )
        except RuntimeError as error:
            _name_the_line(error)
            raise

    def _record(self, fn: Callable[..., Any], proxies: Sequence[Tensor]) -> list[Tensor]:
        _, shape = self._signature
        given = list(proxies)
        for place in sorted(self._pinned):
            given.insert(place, self._pinned[place])
        args, kwargs = (given, {}) if isinstance(shape, int) else structure.fill(shape, iter(given))
        snapshot = edits.Snapshot((*args, *kwargs.values()))
        with following_options(proxies) as options:
            returned = fn(*args, **kwargs)
        self._steps, self._options_are_steady = options.steps, options.are_steady
        changes = snapshot.edits()
        self._makes_edits = bool(changes)
        if changes:
            returned = returned, changes
        results: list[Tensor] = []
        self._outline = structure.outline(returned, results, structure.check_result)
        self._is_one_tensor = self._outline == structure.ONE_TENSOR
        distinct = {id(result): result for result in results}
        places = {key: place for place, key in enumerate(distinct)}
        self._places = [places[id(result)] for result in results]
        return list(distinct.values())

    def __str__(self) -> str:
        return _C._graph_text(self._handle)

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return _C._graph_dot(self._handle)

    @property
    def workspace_bytes(self) -> int:
        """The memory that the graph keeps between calls, which its temporary values share."""
        return _C._graph_workspace(self._handle)

    def _unpinned(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return [tensor for place, tensor in enumerate(tensors) if place not in self._pinned]

    def _run(self, tensors: Sequence[Tensor]) -> Any:
        """The flat results, or None if the graph doesn't fit."""
        if self._pinned:
            if any(tensors[place] is not tensor for place, tensor in self._pinned.items()):
                return None
            tensors = self._unpinned(tensors)
        return _C._graph_run(self._handle, tensors)

    def _entangled(self, tensors: Sequence[Tensor]) -> dict[int, Tensor]:
        """The arguments that can't be told from other tensors that the function writes to."""
        places = [place for place in range(len(tensors)) if place not in self._pinned]
        arguments = self._unpinned(tensors)
        return {
            place: tensors[place]
            for index, place in enumerate(places)
            if _C._graph_entangles(self._handle, arguments, index)
        }

    def _finish(self, results: tuple[Tensor, ...], args: Any, kwargs: dict[str, Any]) -> Any:
        if self._is_one_tensor:
            return results[0]
        returned = structure.fill(self._outline, map(results.__getitem__, self._places))
        if self._makes_edits:
            returned, changes = returned
            edits.apply(changes, (*args, *kwargs.values()))
        return returned


def _name_the_line(error: RuntimeError) -> None:
    """Adds the program's own last line to an error about something that can't be traced."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    if own and code_of(error) == "untraceable":
        error.args = (f"{error}\n  at {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}",)
