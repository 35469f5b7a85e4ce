"""Counts the floating-point operations of matrix products and convolutions, by module."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

from gotensor import _C
from gotensor._C import Tensor
from gotensor._ops import ops
from gotensor.autograd.graph import Node
from gotensor.nn.modules import module as modules
from gotensor.utils._pytree import tree_leaves

__all__ = ["FlopCounterMode"]

# In the order of engine/kernel_flops.go.
_OPERATORS = "mm", "bmm", "addmm", "baddbmm", "convolution", "convolution_backward"
_GLOBAL = "Global"


class FlopCounterMode:
    """In a `with` block, counts this thread's products, in forward and backward passes."""

    def __init__(
        self,
        mods: object = None,
        depth: int | None = 2,
        display: bool = True,
        custom_mapping: dict[Any, Any] | None = None,
    ) -> None:
        if custom_mapping:
            raise NotImplementedError("FlopCounterMode takes no formulas of your own")
        self.depth, self.display = depth, display
        self.flop_counts: dict[str, dict[Any, int]] = defaultdict(lambda: defaultdict(int))
        self._names: dict[int, tuple[modules.Module, str]] = {}
        self._followed: set[Node] = set()
        # For each module call or backward step in progress, the names that it counts under.
        self._owners: list[tuple[str, ...]] = []

    def __enter__(self) -> Self:
        self.flop_counts.clear()
        self._owners, self._settled = [(_GLOBAL,)], _C._counted_flops()
        self._undo = undo = ExitStack()
        undo.callback(_C._swap_counts_flops, _C._swap_counts_flops(True))
        undo.callback(self._names.clear)
        undo.callback(self._followed.clear)
        undo.enter_context(modules.register_module_forward_pre_hook(self._begin_module))
        undo.enter_context(modules.register_module_forward_hook(self._end_module, always_call=True))
        return self

    def __exit__(self, *exception: object) -> None:
        self._settle()
        self._undo.close()
        self._owners.clear()
        if self.display:
            print(self.get_table())

    def _settle(self) -> None:
        """Credit what was counted since the last time to the present owners."""
        before, self._settled = self._settled, _C._counted_flops()
        for name, old, new in zip(_OPERATORS, before, self._settled, strict=True):
            if new != old:
                for owner in self._owners[-1]:
                    self.flop_counts[owner][getattr(ops.aten, name)] += new - old

    def _begin(self, owners: tuple[str, ...]) -> None:
        self._settle()
        self._owners.append(owners)

    def _end(self, *gradients: object) -> None:
        self._settle()
        self._owners.pop()

    def _begin_module(self, module: modules.Module, inputs: object) -> None:
        if not _C._swap_counts_flops(None):
            return  # Another thread called the module.
        if id(module) not in self._names:
            for name, part in module.named_modules(prefix=type(module).__name__):
                self._names.setdefault(id(part), (part, name))
        self._follow(inputs)
        self._begin(tuple(dict.fromkeys([*self._owners[-1], self._names[id(module)][1]])))

    def _end_module(self, module: modules.Module, inputs: object, results: object) -> None:
        if _C._swap_counts_flops(None):
            self._follow(results)
            self._end()

    def _follow(self, values: object) -> None:
        """Have the new nodes behind these values count under the present owners when they run."""
        owners = self._owners[-1]
        waiting = [value.grad_fn for value in tree_leaves(values) if isinstance(value, Tensor)]
        while waiting:
            node = waiting.pop()
            if node is not None and node not in self._followed:
                self._followed.add(node)
                self._undo.enter_context(node.register_prehook(lambda _: self._begin(owners)))
                self._undo.enter_context(node.register_hook(self._end))
                waiting += (earlier for earlier, _ in node.next_functions)

    def get_flop_counts(self) -> dict[str, dict[Any, int]]:
        """For "Global" and for each module's name, the count of each operator."""
        if self._owners and _C._swap_counts_flops(None):
            self._settle()
        return {name: dict(counts) for name, counts in self.flop_counts.items()}

    def get_total_flops(self) -> int:
        """The sum of all counts."""
        return sum(self.get_flop_counts().get(_GLOBAL, {}).values())

    def _rows(self, depth: int | None) -> Iterator[tuple[str, int]]:
        counted = self.get_flop_counts()
        for name in sorted(counted, key=lambda name: (name != _GLOBAL, name)):
            level = name.count(".")
            if depth is None or level < depth:
                yield " " * level + name, sum(counted[name].values())
                yield from ((f"{' ' * level} - {op}", n) for op, n in counted[name].items())

    def get_table(self, depth: int | None = None) -> str:
        """The counts as text, for the modules down to a depth."""
        rows, total = (
            list(self._rows(self.depth if depth is None else depth)),
            self.get_total_flops(),
        )
        width = max((len(label) for label, _ in rows), default=6)
        lines = [f"{label:{width}} {count:20,} {count / total:8.2%}" for label, count in rows]
        return "\n".join([f"{'Module':{width}} {'FLOP':>20} {'% Total':>8}", *lines])
