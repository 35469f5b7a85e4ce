"""What mpirun starts for `torchrun`: gives a rank its variables and its streams, and becomes it.

It runs as a script, and imports nothing from gotensor. The job comes as one encoded argument, so
that mpirun reads none of the user's words.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from base64 import b64decode
from threading import Thread
from typing import IO, Any

_STREAMS = {1: "stdout.log", 2: "stderr.log"}


def _copy_lines(source: IO[bytes], log: str, console: int | None, prefix: bytes) -> None:
    with open(log, "wb", buffering=0) as file:
        for line in source:
            file.write(line)
            if console is not None:
                os.write(console, prefix + line)


def main(job: dict[str, Any]) -> None:
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("PMI_RANK") or 0)
    rank = rank if len(job["ranks"]) > 1 else 0
    own = job["ranks"][rank]
    os.environ.update(job["variables"])
    os.environ.update(dict.fromkeys(("RANK", "LOCAL_RANK", "ROLE_RANK"), str(rank)))
    teed = [stream for stream in _STREAMS if own["tee"] & stream]
    for stream, name in _STREAMS.items():
        if stream not in teed and (own["redirects"] & stream or not own["is_shown"]):
            path = os.path.join(own["logs"], name) if own["redirects"] & stream else os.devnull
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), stream)
    if not teed:
        os.execvp(own["command"][0], own["command"])
    pipes = [subprocess.PIPE if stream in teed else None for stream in _STREAMS]
    child = subprocess.Popen(own["command"], stdout=pipes[0], stderr=pipes[1], close_fds=False)
    prefix = f"[{job['variables']['ROLE_NAME']}{rank}]:".encode()
    for stream in teed:
        source, log = (child.stdout, child.stderr)[stream - 1], f"{own['logs']}/{_STREAMS[stream]}"
        console = stream if own["is_shown"] else None
        Thread(target=_copy_lines, args=(source, log, console, prefix)).start()
    sys.exit(status if (status := child.wait()) >= 0 else 128 - status)


if __name__ == "__main__":
    main(json.loads(b64decode(sys.argv[1])))
