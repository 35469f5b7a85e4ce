"""The least that must work on a GPU. Each step runs whether or not those before it did."""

import sys
import time
import traceback

import gotensor


def start() -> None:
    gotensor.cuda.init()


def addition() -> None:
    assert (gotensor.arange(4.0, device="cuda") + 1).tolist() == [1, 2, 3, 4]


def product() -> None:
    matrix = gotensor.tensor([[1.0, 2], [3, 4]], device="cuda")
    assert (matrix @ matrix).tolist() == [[7, 10], [15, 22]]


def bad_index() -> None:
    try:
        gotensor.ones(3, device="cuda")[gotensor.tensor([7], device="cuda")].cpu()
    except IndexError as error:
        assert "7" in str(error), error
    else:
        raise AssertionError("no IndexError was raised")
    addition()


def traced_replay() -> None:
    traced = gotensor.trace(lambda x: (x @ x + 1).relu() * 2, frozen=True)
    for value in range(4):
        result = traced(gotensor.full((2, 2), float(value), device="cuda"))
        assert result.tolist() == [[4 * value**2 + 2] * 2] * 2


def main() -> int:
    failures = 0
    for step in (start, addition, product, bad_index, traced_replay):
        began = time.perf_counter()
        try:
            step()
            print(f"ok      {step.__name__}, {time.perf_counter() - began:.2f} s")
        except Exception:
            failures += 1
            print(f"FAILED  {step.__name__}\n{traceback.format_exc()}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
