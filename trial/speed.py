"""Times gotensor and PyTorch in turns. A ratio is PyTorch's time over gotensor's."""

import argparse
import gc
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import gotensor
import models
from bench import Bench

Work = Callable[[], Any]
ROUNDS = 3


def on_matrix(operation: Callable[[Any], Any], side: int) -> Callable[[Bench], Work]:
    def prepare(b: Bench) -> Work:
        shape = [b.size(side, 8)] * 2
        return partial(operation, b.T.randn(shape, dtype=b.dtype, device=b.device))

    return prepare


def attention(b: Bench) -> Work:
    shape = b.size((4, 12, 1024, 64), (1, 1, 4, 8))
    inputs = [b.leaf(*shape) for _ in "qkv"]

    def both_ways() -> Any:
        result = b.F.scaled_dot_product_attention(*inputs, is_causal=True)
        return b.T.autograd.grad(result, inputs, result)

    return both_ways


def training(task: Callable[[Bench, int], models.Task], batch: int) -> Callable[[Bench], Work]:
    def prepare(b: Bench) -> Work:
        model, loss_of = task(b, b.size(batch, 2))
        optimizer = b.T.optim.AdamW(model.parameters(), 1e-5)

        def step() -> None:
            loss_of().backward()
            b.T.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

        return step

    return prepare


SIDE = 8192
MATRIX_BYTES = 4 * SIDE**2

# Each has its name, its dtype, what prepares it, and the least bytes that it has to move.
GROUPS: dict[str, list[tuple[str, str, Callable[[Bench], Work], int]]] = {
    "calls": [
        ("x + x", "float32", on_matrix(lambda x: x + x, 8), 0),
        ("x.sum()", "float32", on_matrix(lambda x: x.sum(), 8), 0),
        ("x @ x", "float32", on_matrix(lambda x: x @ x, 8), 0),
        ("x[0, 0].item()", "float32", on_matrix(lambda x: x[0, 0].item(), 8), 0),
    ],
    "kernels": [
        ("x + x", "float32", on_matrix(lambda x: x + x, SIDE), 2 * MATRIX_BYTES),
        ("x + x", "bfloat16", on_matrix(lambda x: x + x, SIDE), MATRIX_BYTES),
        ("x + x[0]", "float32", on_matrix(lambda x: x + x[0], SIDE), 2 * MATRIX_BYTES),
        ("transpose", "float32", on_matrix(lambda x: x.t().contiguous(), SIDE), 2 * MATRIX_BYTES),
        ("x.sum()", "float32", on_matrix(lambda x: x.sum(), SIDE), MATRIX_BYTES),
        ("x.sum(0)", "float32", on_matrix(lambda x: x.sum(0), SIDE), MATRIX_BYTES),
        ("x.softmax(1)", "float32", on_matrix(lambda x: x.softmax(1), SIDE), 2 * MATRIX_BYTES),
        ("x.sort(1)", "float32", on_matrix(lambda x: x.sort(1), SIDE // 4), 0),
        ("x @ x", "bfloat16", on_matrix(lambda x: x @ x, SIDE // 2), 0),
        ("attention", "bfloat16", attention, 0),
    ],
    "steps": [
        ("GPT-2, 4x1024", "bfloat16", training(models.gpt2, 4), 0),
        ("ResNet-50, 32", "bfloat16", training(models.resnet50, 32), 0),
        ("ResNet-50, 32", "float32", training(models.resnet50, 32), 0),
        ("LSTM, 100x32", "float32", training(models.lstm, 32), 0),
    ],
}


def seconds_per_call(b: Bench, work: Work, calls: int) -> float:
    b.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    b.synchronize()
    return (time.perf_counter() - start) / calls


def warmed(b: Bench, prepare: Callable[[Bench], Work]) -> tuple[Work, str]:
    """Returns the work, once it has run twice, and its peak memory."""
    b.T.cuda.empty_cache()
    if b.device == "cuda":
        b.T.cuda.reset_peak_memory_stats()
    seconds_per_call(b, work := prepare(b), 2)
    return work, f"{b.T.cuda.max_memory_allocated() >> 20} MiB" if b.device == "cuda" else "no GPU"


def measure(dtype: str, prepare: Callable[[Bench], Work], moved: int, small: bool) -> str:
    gc.collect()
    benches = [Bench(T, dtype, small=small) for T in (gotensor, torch)]
    works, peaks = zip(*(warmed(b, prepare) for b in benches), strict=True)
    best = [seconds_per_call(b, work, 1) for b, work in zip(benches, works, strict=True)]
    round_seconds = 0 if small else 0.1
    for _ in range(1 if small else ROUNDS):
        for i, (b, work) in enumerate(zip(benches, works, strict=True)):
            best[i] = min(best[i], seconds_per_call(b, work, 1 + int(round_seconds / best[i])))
    sides = [
        f"{b.T.__name__} {seconds * 1e6:.1f} us, {peak}"
        + f", {moved / seconds / 1e9:.0f} GB/s" * (moved > 0 and not small)
        for b, seconds, peak in zip(benches, best, peaks, strict=True)
    ]
    return f"ratio {best[1] / best[0]:5.2f}  " + "; ".join(sides)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=list(GROUPS))
    parser.add_argument("--small", action="store_true", help="tiny sizes, whose times mean nothing")
    options, failed = parser.parse_args(), False
    gotensor.cuda.init()
    print("At these sizes the figures mean nothing." if options.small else __doc__)
    for name, dtype, prepare, moved in GROUPS[options.group]:
        try:
            figures = measure(dtype, prepare, moved, options.small)
        except Exception:
            failed, figures = True, f"FAILED\n{traceback.format_exc()}"
        print(f"{name:16} {dtype:9} {figures}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
