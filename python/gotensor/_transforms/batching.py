"""`vmap`: runs a function once, on tensors that each stand for a whole batch."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from gotensor import _C
from gotensor._C import Tensor
from gotensor._transforms.levels import RANDOMNESS, VMAP, Below, Level
from gotensor.utils._pytree import TreeSpec, tree_flatten, tree_leaves

_Dims = list[int | None]


def name_of(function: object) -> str:
    return getattr(function, "__name__", None) or repr(function)


def named_like(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`wraps`, without copying the attributes of a module."""
    return wraps(function, updated=())


def for_each_leaf(dims: Any, spec: TreeSpec) -> list[Any] | None:
    """A value for each leaf of a tree, from a tree that may stop short. None if they don't fit."""
    if dims is None or (not isinstance(dims, tuple | list | dict) and tree_leaves(dims) == [dims]):
        return [dims] * spec.num_leaves
    try:
        parts = spec._children_in(dims)
    except ValueError:
        return None
    found = []
    for part, child in zip(parts, spec.children_specs, strict=True):
        if (each := for_each_leaf(part, child)) is None:
            return None
        found += each
    return found


def _input_dims(who: str, in_dims: Any, leaves: list[Any], spec: TreeSpec) -> tuple[_Dims, int]:
    """Each leaf's batch dimension, and the size of the batch."""
    if not isinstance(in_dims, int | tuple):
        raise ValueError(f"{who}: in_dims must be an int or a tuple, got {type(in_dims).__name__}")
    if not spec.children_specs:
        raise ValueError(f"{who}: there are no positional arguments to map over")
    dims = for_each_leaf(in_dims, spec)
    if dims is None:
        raise ValueError(f"{who}: in_dims={in_dims} doesn't have the structure of the arguments")
    sizes = []
    for leaf, dim in zip(leaves, dims, strict=True):
        if dim is None:
            continue
        if not isinstance(dim, int):
            raise ValueError(f"{who}: each of in_dims must be an int or None, got {dim!r}")
        if not isinstance(leaf, Tensor):
            raise ValueError(
                f"{who}: a {type(leaf).__name__} has no batch: its in_dim must be None"
            )
        if not -leaf.ndim <= dim < leaf.ndim:
            raise ValueError(f"{who}: shape {tuple(leaf.shape)} has no dimension {dim} to map over")
        sizes.append(leaf.shape[dim])
    if len(set(sizes)) != 1:
        raise ValueError(f"{who}: expected at least one batch, and all of one size, got {sizes}")
    return dims, sizes[0]


def wrap_all(level: Level, leaves: list[Any], dims: _Dims) -> list[Any]:
    """The leaves as the function under a level sees them."""
    return [
        leaf if dim is None else level.wrap(leaf.movedim(dim, 0) if dim else leaf)
        for leaf, dim in zip(leaves, dims, strict=True)
    ]


class VmapInfo(NamedTuple):
    """What a Function's `vmap` is told of the batch."""

    batch_size: int
    randomness: str


def by_rule(level: Level, name: str, rule: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Call a program's own rule, `rule(info, in_dims, *batches)`, for a level's wrappers."""
    leaves, spec = tree_flatten(args)
    dims = spec.unflatten(0 if level.owns(leaf) else None for leaf in leaves)
    with Below(level):
        batches = [level.unwrap(leaf) for leaf in leaves]
        returned = rule(VmapInfo(level.size, level.randomness), dims, *spec.unflatten(batches))
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError(f"the vmap rule of {name} must return (output, out_dims)")
    results, spec = tree_flatten(returned[0])
    found = for_each_leaf(returned[1], spec)
    if found is None:
        raise RuntimeError(f"the vmap rule of {name} returned out_dims that don't fit its output")
    found = [dim if isinstance(y, Tensor) else None for y, dim in zip(results, found, strict=True)]
    # An argument that the rule returns keeps its identity, which mark_dirty goes by.
    given = {
        id(batch): leaf for leaf, batch in zip(leaves, batches, strict=True) if level.owns(leaf)
    }
    wrapped = zip(results, found, wrap_all(level, results, found), strict=True)
    return spec.unflatten(given.get(id(y), new) if dim == 0 else new for y, dim, new in wrapped)


def _unwrap_all(who: str, level: Level, output: Any, out_dims: Any) -> tuple[Any, ...]:
    leaves, spec = tree_flatten(output)
    if spec.is_leaf() and isinstance(out_dims, tuple) and len(out_dims) == 1:
        (out_dims,) = out_dims
    dims = for_each_leaf(out_dims, spec)
    if dims is None:
        raise ValueError(f"{who}: out_dims={out_dims} doesn't have the structure of the result")
    for i, (leaf, dim) in enumerate(zip(leaves, dims, strict=True)):
        if dim is None:
            if level.owns(leaf):
                raise ValueError(f"{who}: a result whose out_dim is None differs within the batch")
        elif not isinstance(leaf, Tensor):
            raise ValueError(f"{who}: the function must return tensors, got {type(leaf).__name__}")
        else:
            leaves[i] = level.batch(leaf).movedim(0, dim) if dim else level.batch(leaf)
    return leaves, dims, spec


def require_randomness(randomness: str) -> None:
    if randomness not in RANDOMNESS:
        raise RuntimeError(f"randomness must be one of {RANDOMNESS}, got {randomness!r}")


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Return a function that maps `func` over a dimension of its positional arguments.

    Args:
        func: Takes and returns tensors, which may be in tuples, lists and dicts.
        in_dims: The dimension to map over, or None, for all arguments or for each.
        out_dims: Where the batch goes, in all results or in each.
        randomness: Whether random draws are an "error", the "same" for all, or "different".
        chunk_size: If given, `func` runs on so many members at a time, which bounds its memory.
    """
    require_randomness(randomness)
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"vmap: chunk_size must be positive or None, got {chunk_size}")

    @named_like(func)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        who = f"vmap({name_of(func)})"
        if type(out_dims) is not int and not all(
            dim is None or isinstance(dim, int) for dim in tree_leaves(out_dims)
        ):
            raise ValueError(f"{who}: each of out_dims must be an int or None, got {out_dims}")
        leaves, spec = tree_flatten(args)
        dims, size = _input_dims(who, in_dims, leaves, spec)

        def run(chunk: list[Any], count: int) -> tuple[Any, ...]:
            with Level(VMAP, count, randomness) as level:
                output = func(*spec.unflatten(wrap_all(level, chunk, dims)), **kwargs)
                return _unwrap_all(who, level, output, out_dims)

        if chunk_size is None or chunk_size >= size:
            results, _, result_spec = run(leaves, size)
            return result_spec.unflatten(results)
        return _in_chunks(run, leaves, dims, size, chunk_size, randomness == "same")

    return mapped


RandomStates = list[tuple[_C.Generator, Tensor]]


def random_states() -> RandomStates:
    """Each default generator, with its state."""
    from gotensor import cuda

    gpus = range(cuda.device_count()) if cuda.is_initialized() else ()
    generators = [_C._generator_default(d) for d in ("cpu", *(f"cuda:{i}" for i in gpus))]
    return [(generator, generator.get_state()) for generator in generators]


def rewind(states: RandomStates) -> None:
    for generator, state in states:
        generator.set_state(state)


def _in_chunks(
    run: Callable[..., Any], leaves: list[Any], dims: _Dims, size: int, each: int, redraws: bool
) -> Any:
    states = random_states() if redraws else []
    chunks = []
    for start in range(0, size, each):
        rewind(states)
        count = min(each, size - start)
        pairs = zip(leaves, dims, strict=True)
        chunk = [leaf if dim is None else leaf.narrow(dim, start, count) for leaf, dim in pairs]
        results, result_dims, spec = run(chunk, count)
        chunks.append(results)
    columns = zip(zip(*chunks, strict=True), result_dims, strict=True)
    return spec.unflatten(parts[0] if dim is None else _C.cat(parts, dim) for parts, dim in columns)
