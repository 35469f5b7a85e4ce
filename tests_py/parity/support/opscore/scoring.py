"""Draws each op's cases and judges them, in a worker that may crash."""

import argparse
import copy
import dataclasses
import importlib
import multiprocessing
import os
import random
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from .comparing import difference
from .observing import TORCH, Case, Library, last, rebuild, walk

EXCLUDED = {
    r"^_(?!_)|^torch\.": "private operators",
    r"^jiterator_": "tests of the CUDA source-string compiler, not operators",
    r"^masked\.": "prototype namespace with no stable meaning",
    r"^sparse\.": "sparse inputs cannot be passed through numpy",
    r"_backward$|^slice$": "reachable only through torch.ops.aten",
    r"^(native|unsafe|grid_sampler|constant_pad)_": "undocumented twins of scored ops",
    r"\.(triton_optimized|without_cudnn)$": "select a PyTorch backend for a scored op",
}
OUTCOMES = ("pass", "wrong", "error", "missing", "crash")
SEVERITY = ("pass", "missing", "error", "wrong", "crash")
# What to differentiate where the database's own choice depends on sign or order.
DIFFERENTIATE: dict[str, Callable[[Any], Any]] = {
    "qr": lambda qr: (qr[0].abs(), qr[1].abs()),
    "eig": lambda wv: (wv[1].abs() * wv[0].unsqueeze(-2)).sum(-1),
    "eigvals": lambda w: (w * w * w).sum(-1),
}


@dataclasses.dataclass
class Result:
    name: str
    namespace: str
    compared: str = "values"  # or "shape only" or, by sample, "mixed"
    outcome: str = "pass"
    case: str = ""
    detail: str = ""
    cases: int = 0
    error_inputs: int = 0
    same_exception: int = 0


def lookup(module: Any, target: str) -> Any:
    try:
        return attrgetter(target)(module)
    except AttributeError:
        return None


def forms(op: Any) -> list[tuple[str, bool]]:
    """The public spellings of an op as (target, in place), the principal one first."""
    name, method = op.name, f"Tensor.{op.name}"
    if name.endswith("_") and not name.startswith("__"):
        return [(method, True)]
    found = []
    if callable(lookup(torch, name)) and op.variant_test_name != "in_place":
        found.append((name, False))
    if lookup(torch, method) and (op.method_variant or not found):
        found.append((method, False))
    if op.inplace_variant:
        found.append((name if name.startswith("nn.functional.") else f"{method}_", True))
    return found


def fits_numpy(x: Any) -> bool:
    if isinstance(x, torch.Tensor):
        return x.is_cpu and x.ndim <= 32
    return not isinstance(x, torch.device) or x.type == "cpu"


def brief(x: Any) -> Any:
    if not isinstance(x, torch.Tensor):
        return x
    strides = "" if x.is_contiguous() else f" strides {x.stride()}"
    return f"{last(x.dtype)}{list(x.shape)}{strides}"


def prepare(op: Any, opts: argparse.Namespace) -> list[Case]:
    """Draw an op's samples and run PyTorch on each, dropping those it cannot take."""
    cases = []

    def draw(tag: str, generate: Any, *args: Any) -> Iterator[tuple[Any, Any, str]]:
        seed = zlib.crc32(f"{opts.seed} {op.full_name} {tag}".encode())
        for set_seed in (random.seed, np.random.seed, torch.manual_seed):
            set_seed(seed)
        with torch.no_grad():
            drawn = [getattr(s, "sample_input", s) for s in generate(op, "cpu", *args)]
        count = min(len(drawn), opts.max_samples or len(drawn))
        for i in sorted(random.Random(seed).sample(range(len(drawn)), count)):
            inputs = (drawn[i].input, *drawn[i].args), drawn[i].kwargs
            if all(fits_numpy(x) for _, x in walk(inputs)):
                yield drawn[i], inputs, f"{tag} sample {i}: {rebuild(inputs, brief)}"

    def add(case: Case, should_raise: bool = False) -> None:
        inputs, state = copy.deepcopy(case.inputs), torch.get_rng_state()
        try:
            case.expected = TORCH.observe(case, *inputs)
        except Exception as error:  # the class is the observation
            case.raises = type(error).__name__.lstrip("_")
        is_random = not torch.equal(state, torch.get_rng_state())
        case.shape_only = is_random or "empty" in op.name.split("_")
        if bool(case.raises) == should_raise:
            cases.append(case)

    spellings = forms(op)
    target, inplace = spellings[0]
    supported = set(op.supported_dtypes("cpu")) & set(op.supported_dtypes(opts.device))
    for dtype in (d for d in opts.dtypes if d in supported):
        for sample, inputs, label in draw(last(dtype), op.sample_inputs_func, dtype, False):
            for form, in_place in spellings:
                if not (in_place and sample.broadcasts_input):
                    add(Case(op, form, inputs, label, in_place))
    if opts.grad and op.supports_autograd and torch.float64 in supported and not inplace:
        for sample, inputs, label in draw("gradient", op.sample_inputs_func, torch.float64, True):
            differentiate = DIFFERENTIATE.get(last(op.name), sample.output_process_fn_grad)
            add(Case(op, target, inputs, label, differentiate=differentiate))
    if cases and op.error_inputs_func and opts.device == "cpu":  # on CUDA some only assert
        for _, inputs, label in draw("error", op.error_inputs_func):
            add(Case(op, target, inputs, label, inplace), should_raise=True)
    return cases


def judge(case: Case, candidate: Library) -> tuple[str, str]:
    """Run one case on the candidate and return (outcome, detail)."""
    if lookup(candidate.module, case.target) is None:
        return "missing", f"no {case.target}"
    inputs = None
    try:
        inputs = candidate.convert(case)
        seen = candidate.observe(case, *inputs)
    except Exception as error:  # the class is the observation
        name = type(error).__name__.lstrip("_")
        if inputs is None:
            return "error", f"converting the inputs: {name}: {error}"
        return ("pass", "") if name == case.raises else ("error", f"{name}: {error}")
    detail = "did not raise" if case.raises else difference(case, seen, candidate.device)
    return ("wrong" if detail else "pass"), detail


def work(opts: argparse.Namespace, done: set[str], pipe: Connection) -> None:
    """Score the ops not yet done, announcing each step as a crash until it returns."""
    os.dup2(2, 1)  # whatever the candidate prints stays out of the report
    del sys.argv[1:]  # PyTorch's test utilities may parse the command line
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    candidate = Library(importlib.import_module(opts.module), opts.device)
    database = importlib.import_module("torch.testing._internal.common_methods_invocations")
    for op in database.op_db:
        name = op.full_name
        if name in done or not opts.only.search(name) or re.search("|".join(EXCLUDED), name):
            continue
        if not forms(op) or not (cases := prepare(op, opts)):
            continue
        result = Result(name, cases[0].target.rpartition(".")[0] or "torch")
        result.error_inputs = sum(bool(case.raises) for case in cases)
        result.cases = len(cases) - result.error_inputs
        if any(case.shape_only and not case.raises for case in cases):
            exact = (c.expected.get("result") for c in cases if not c.shape_only)
            some = any(leaf and np.size(leaf.values) for leaf in exact)
            result.compared = "mixed" if some else "shape only"
        for case in cases:
            label = f"{case.target}{' in place' * case.inplace}, {case.label}"
            pipe.send(dataclasses.replace(result, outcome="crash", case=label, detail=""))
            outcome, detail = judge(case, candidate)
            if case.raises:
                result.same_exception += outcome == "pass"
            elif SEVERITY.index(outcome) > SEVERITY.index(result.outcome):
                result.outcome, result.case, result.detail = outcome, label, detail
        pipe.send(result)
    pipe.send(None)


def supervise(opts: argparse.Namespace) -> list[Result]:
    """Keep one worker going to the end of the database, replacing it if it dies or hangs."""
    context = multiprocessing.get_context("spawn")
    results: dict[str, Result] = {}
    while True:
        pipe, far_end = context.Pipe(duplex=False)
        worker = context.Process(target=work, args=(opts, set(results), far_end))
        worker.start()
        far_end.close()
        latest, limit = None, 600.0  # imports and preparing samples are not held to --timeout
        try:
            while pipe.poll(opts.timeout if latest and latest.outcome == "crash" else limit):
                if (latest := pipe.recv()) is None:
                    return list(results.values())
                results[latest.name] = latest
            cause = "timed out"
        except (EOFError, OSError):
            worker.join(5)
            cause = f"worker died with exit code {worker.exitcode}"
        finally:
            worker.kill()
            worker.join()
        if latest is None:
            raise ChildProcessError(f"{cause} before it could score an op")
        if latest.outcome != "crash":  # between ops: the one just run is the likely cause
            latest.outcome, latest.case = "crash", "after its last sample"
        latest.detail = cause
