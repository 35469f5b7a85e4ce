"""Runs the small calls and steps, and saves the profile that guides Go's compiler."""

import gzip
import re
import signal
import sys
import time
import timeit
from pathlib import Path

import cases
import gotensor
import measure

# The import keeps signals from Go's threads, but this one takes its own samples.
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
gotensor.set_num_threads(1)
for case in [*cases.SMALL, *cases.training(1)]:
    timer = timeit.Timer(case.code, globals=measure.scope_for(case, "gotensor", "cpu"))
    deadline = time.process_time() + (8 if case in cases.SMALL else 2)
    while time.process_time() < deadline:
        timer.timeit(1000 if case in cases.SMALL else 1)
path = Path(sys.argv[1])
gotensor._C._save_profile(str(path))

# The profile names each mapped file. Blanks of the same length keep this machine's paths out of it.
profile = gzip.decompress(path.read_bytes())
for name in set(re.findall(rb"/.+", Path("/proc/self/maps").read_bytes())):
    profile = profile.replace(name, b" " * len(name))
path.write_bytes(gzip.compress(profile, mtime=0))
