"""`torchrun`: starts a program's ranks on this machine, through mpirun."""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from base64 import b64encode
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlsplit

from gotensor import _C
from gotensor._launcher import mpirun, rank

__all__ = ["get_args_parser", "main", "parse_args", "run"]

# MPI finds and watches the ranks by itself, so these have nothing to choose.
_UNUSED = """
    rdzv-backend rdzv-conf monitor-interval start-method event-log-handler local-addr logs-specs
    shutdown-timeout numa-binding signals-to-handle
    duplicate-stdout-filters duplicate-stderr-filters
"""


def _add(parser: argparse.ArgumentParser, name: str, *short: str, **options: Any) -> None:
    """Every flag may be spelt with underscores too."""
    spellings = dict.fromkeys([f"--{name}", f"--{name.replace('-', '_')}"])
    parser.add_argument(*short, *spellings, **options)


def get_args_parser() -> argparse.ArgumentParser:
    """The parser of `torchrun`'s flags. Each can also come from a variable such as PET_NNODES."""
    parser = argparse.ArgumentParser("torchrun", description="Start a program's ranks over MPI.")

    def add(name: str, *short: str, default: Any = None, **options: Any) -> None:
        given = os.environ.get(f"PET_{name.upper().replace('-', '_')}", default)
        if default is False:
            given, options = given not in (False, "", "0"), options | {"action": "store_true"}
        _add(parser, name, *short, default=given, **options)

    add("nproc-per-node", default="1", help="the number of ranks, or gpu, cpu or auto")
    add("nnodes", default="1", help="must allow 1: several machines need mpirun")
    add("node-rank", default="0", type=int, help="must be 0")
    add("max-restarts", default="0", type=int, help="how often to start a failed job again")
    add("module", "-m", default=False, help="the program is a module")
    add("no-python", default=False, help="the program is a command")
    add("run-path", default=False, help="the program is a script, as by default")
    add("standalone", default=False, help="has no effect: every job is")
    add("master-addr", default="127.0.0.1", help="for MASTER_ADDR")
    add("master-port", default="29500", type=int, help="for MASTER_PORT")
    add("rdzv-endpoint", default="", help="HOST[:PORT], in place of those two")
    add("rdzv-id", default="none", help="for TORCHELASTIC_RUN_ID")
    add("role", default="default", help="for ROLE_NAME")
    add("log-dir", help="the folder for --redirects and --tee")
    add("redirects", "-r", default="0", help="1, 2 or 3 sends stdout, stderr or both to files")
    add("tee", "-t", default="0", help="the same, and to the console too. 0:1,1:2 goes by rank")
    add("local-ranks-filter", default="", help="the ranks that reach the console, as in 0,1")
    for name in _UNUSED.split():
        add(name, help="has no effect")
    parser.add_argument("training_script")
    parser.add_argument("training_script_args", nargs=argparse.REMAINDER)
    return parser


def parse_args(args: Sequence[str] | None) -> argparse.Namespace:
    """Read `torchrun`'s flags, by default from the command line."""
    return _parse(get_args_parser(), args)


def _parse(parser: argparse.ArgumentParser, args: Sequence[str] | None) -> argparse.Namespace:
    # With abbreviations on, argparse refuses a program's own --n as ambiguous. So they come second.
    parser.allow_abbrev = False
    parsed, abbreviated = parser.parse_known_args(args)
    parser.allow_abbrev = True
    return parser.parse_args(args) if abbreviated else parsed


def _count(wanted: str) -> int:
    if wanted in ("auto", "cpu", "gpu"):
        gpus = 0 if wanted == "cpu" else _C._cuda_count()
        if wanted == "gpu" and not gpus:
            raise ValueError("--nproc-per-node=gpu needs a GPU")
        return gpus or len(os.sched_getaffinity(0))
    if not wanted.isdecimal() or int(wanted) < 1:
        raise ValueError(f"--nproc-per-node is a positive number, gpu, cpu or auto, got {wanted!r}")
    return int(wanted)


def _streams(flag: str, choice: str, own: int) -> int:
    """Reads "3" or "0:1,1:2" for one rank."""
    by_rank = {rank: value for rank, _, value in (p.rpartition(":") for p in choice.split(","))}
    if not set(by_rank.values()) <= set("0123"):
        raise ValueError(f"--{flag} takes 0, 1, 2 or 3, or pairs such as 0:1,1:2, got {choice!r}")
    return int(by_rank.get(str(own), by_rank.get("", "0")))


def _command(args: argparse.Namespace, own: int) -> list[str]:
    if args.no_python and args.module:
        raise ValueError("--no-python can't go with --module")
    python = [sys.executable, "-u", "-m", "gotensor", "-m" if args.module else "--"]
    place = [] if getattr(args, "use_env", True) else [f"{_rank_flag()}={own}"]
    program = [args.training_script, *place, *args.training_script_args]
    return program if args.no_python else python + program


def _rank_flag() -> str:
    # Programs from before PyTorch 2.0 declare only the spelling with an underscore.
    is_old = getattr(sys.modules.get("gotensor.legacy"), "_enabled", False)
    return "--local_rank" if is_old else "--local-rank"


def _job(args: argparse.Namespace, count: int, attempt: int, logs: str | None) -> str:
    endpoint = urlsplit(f"//{args.rdzv_endpoint}")
    variables = {
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE"), count),
        "GROUP_RANK": 0,
        "GROUP_WORLD_SIZE": 1,
        "ROLE_NAME": args.role,
        "MASTER_ADDR": endpoint.hostname or args.master_addr,
        "MASTER_PORT": endpoint.port or args.master_port,
        "TORCHELASTIC_RUN_ID": args.rdzv_id,
        "TORCHELASTIC_MAX_RESTARTS": args.max_restarts,
        "TORCHELASTIC_RESTART_COUNT": attempt,
    }
    if count > 1:  # Each rank would otherwise take every core.
        variables["OMP_NUM_THREADS"] = os.environ.get("OMP_NUM_THREADS", "1")
    shown = args.local_ranks_filter.split(",") if args.local_ranks_filter else None
    ranks = []
    for own in range(count):
        folder = logs and os.path.join(logs, f"attempt_{attempt}", str(own))
        if folder:
            os.makedirs(folder)
        streams = {flag: _streams(flag, getattr(args, flag), own) for flag in ("redirects", "tee")}
        is_shown = shown is None or str(own) in shown
        ranks.append(
            {"command": _command(args, own), "logs": folder, "is_shown": is_shown} | streams
        )
    job = {"variables": {name: str(value) for name, value in variables.items()}, "ranks": ranks}
    return b64encode(json.dumps(job).encode()).decode()


def _log_folder(args: argparse.Namespace) -> str | None:
    if args.redirects == args.tee == "0":
        return None
    if args.log_dir:
        os.makedirs(args.log_dir, exist_ok=True)
    prefix = f"{quote(args.rdzv_id, safe='')}_"
    folder = os.path.abspath(tempfile.mkdtemp(prefix=prefix, dir=args.log_dir))
    print(f"torchrun: the ranks' output is kept in {folder}", file=sys.stderr)
    return folder


def _status_of(command: list[str], environment: dict[str, str]) -> tuple[int, bool]:
    """Run a command to its end. Returns its status, and whether a signal asked it to stop."""
    stops: list[int] = []

    def stop(number: int, frame: object) -> None:
        stops.append(number)
        if number != signal.SIGINT or not os.isatty(0):  # A terminal's Ctrl-C reaches it anyway.
            process.send_signal(number)

    with subprocess.Popen(command, env=environment) as process:
        earlier = {
            n: signal.signal(n, stop) for n in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
        }
        try:
            status = process.wait()
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
    return (128 + stops[0], True) if stops else (status if status >= 0 else 128 - status, False)


def run(args: argparse.Namespace) -> None:
    """Run a job. If it fails, exit with its status."""
    count = _count(str(args.nproc_per_node))
    if str(args.nnodes).partition(":")[0] != "1" or args.node_rank:
        raise ValueError(
            f"MPI starts the ranks of all machines with one command. On one of them, run `mpirun "
            f"--bind-to none --host FIRST:{count},SECOND:{count} python -m gotensor "
            f"{args.training_script}`"
        )
    command, environment = mpirun.command(count) if count > 1 else ([], dict(os.environ))
    command += [sys.executable, "-I", "-S", rank.__file__]
    logs = _log_folder(args)
    for attempt in range(max(args.max_restarts, 0) + 1):
        status, was_stopped = _status_of([*command, _job(args, count, attempt, logs)], environment)
        if status == 0:
            return
        if was_stopped:
            break
    sys.exit(status)


def _run_or_exit(args: argparse.Namespace) -> None:
    try:
        run(args)
    except (ValueError, FileNotFoundError) as error:
        sys.exit(f"torchrun: {error}")


def main(args: Sequence[str] | None = None) -> None:
    """The command `torchrun`."""
    _run_or_exit(parse_args(args))


if __name__ == "__main__":
    main()
