"""Times the calls of operators.py on one library, forward and backward, and prints JSON."""

import argparse
import functools
import importlib
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

import operators
from measure import CLOCKS, best_time, sample_of
from operators import Call

SECONDS_FOR_EACH = 0.03


@functools.lru_cache(maxsize=32)
def operand(T: Any, name: str, dtype_name: str) -> Any:
    dtype = getattr(T, dtype_name)

    def draw(*shape: int) -> Any:
        if dtype.is_floating_point or dtype.is_complex:
            return T.randn(shape, dtype=T.promote_types(dtype, T.float32)).to(dtype)
        low, high = {T.bool: (0, 2), T.uint8: (0, 256)}.get(dtype, (-1000, 1000))
        return T.randint(low, high, shape).to(dtype)

    def between(low: float, high: float, *shape: int) -> Any:
        if not dtype.is_floating_point:
            return T.randint(1, max(int(high), 4), shape).to(dtype)
        return T.empty(shape).uniform_(low, high).to(dtype)

    T.manual_seed(list(operators.OPERANDS).index(name))
    makers = {"draw": draw, "between": between, "below": lambda n, *shape: T.randint(n, shape)}
    return eval(operators.OPERANDS[name], {"T": T, "F": T.nn.functional, **makers})


def first_tensor(T: Any, result: Any) -> Any:
    return T.as_tensor(result[0] if isinstance(result, tuple | list) else result)


def directions(T: Any, call: Call) -> Iterator[tuple[str, Any]]:
    """The call as a function, and then its backward pass if it has one."""
    names = set(re.findall(r"(?<![.\w])\w+(?![\w=])", call.code)) & operators.OPERANDS.keys()
    operands = {name: operand(T, name, call.dtype) for name in sorted(names)}
    spaces = {"T": T, "F": T.nn.functional, "L": T.linalg, "S": T.special}
    yield "forward", eval(f"lambda: {call.code}", spaces | operands)

    if call.dtype != "float32":
        return
    leaves = {
        name: x.detach().requires_grad_()
        for name, x in operands.items()
        if re.search(r"draw|between", operators.OPERANDS[name])
    }
    T.manual_seed(len(operators.OPERANDS))  # No operand has this seed.
    result = first_tensor(T, eval(call.code, spaces | operands | leaves))
    if result.requires_grad:
        inputs, upstream = list(leaves.values()), T.randn(result.shape, dtype=result.dtype)

        def backward() -> list[Any]:
            found = T.autograd.grad(result, inputs, upstream, retain_graph=True, allow_unused=True)
            return [each for each in found if each is not None]

        yield "backward", backward


def measure(T: Any, call: Call, clock: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    try:
        for direction, run in directions(T, call):
            T.manual_seed(0)
            result = first_tensor(T, run()).detach()
            values = sample_of(result.abs() if result.is_complex() else result)
            found[direction] = {
                "seconds": best_time(run, SECONDS_FOR_EACH, clock),
                "result": values,
            }
    except RuntimeError as error:  # Some operators have no derivative.
        found["error"] = str(error)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["torch", "gotensor"])
    parser.add_argument("calls", type=int, nargs="+", help="places in the list of calls")
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    library, calls = importlib.import_module(args.library), operators.calls()
    print(json.dumps([measure(library, calls[i], CLOCKS[args.clock]) for i in args.calls]))


if __name__ == "__main__":
    main()
