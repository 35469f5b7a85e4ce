"""The older launcher: `torchrun`, but each rank also gets its number as an argument."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from gotensor.distributed.run import _add, _parse, _run_or_exit, get_args_parser, run

__all__ = ["launch", "main", "parse_args"]

launch = run


def parse_args(args: Sequence[str] | None) -> argparse.Namespace:
    """Read `torchrun`'s flags, and `--use-env`."""
    parser = get_args_parser()
    _add(parser, "use-env", action="store_true", help="don't pass --local-rank to the program")
    return _parse(parser, args)


def main(args: Sequence[str] | None = None) -> None:
    """The command `python -m torch.distributed.launch`."""
    _run_or_exit(parse_args(args))


if __name__ == "__main__":
    main()
