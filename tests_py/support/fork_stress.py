"""Forks again and again beside busy threads: `GOGC=5 python tests_py/support/fork_stress.py 5000`.

Each child checks a threaded kernel and a backward pass through its parent's graph. A child that
hangs is ended by an alarm, and a parent that hangs by faulthandler.
"""

import faulthandler
import gc
import os
import signal
import sys
import threading
import traceback
import warnings

import gotensor

SECONDS_TO_HANG = 60
SIZE = 192

gotensor.set_num_threads(3)
weight = gotensor.ones(SIZE, SIZE, requires_grad=True)
wide = gotensor.ones(1 << 20, requires_grad=True)
loss = (weight @ weight).sum() + wide.sum()


def multiply():
    (weight @ weight).sum().backward()


def accumulate():
    wide.sum().backward()


def make_garbage():
    chain = gotensor.ones(1, requires_grad=True)
    for _ in range(100):
        chain = chain * 2
    chain.register_hook(lambda grad: gotensor.randn(200_000).sum().reshape(1))
    chain.backward()


def come_and_go():
    thread = threading.Thread(target=gotensor.ones, args=[1 << 18])
    thread.start()
    thread.join()


def repeat(work):
    while True:
        work()


def check(generations):
    signal.alarm(SECONDS_TO_HANG)
    gotensor.set_grad_enabled(True)  # A hook runs without.
    weight.grad = wide.grad = None
    loss.backward(retain_graph=True)
    assert (weight.grad == 2 * SIZE).all() and (wide.grad == 1).all()
    make_garbage()
    gc.collect(0)
    if generations:
        on_another_thread(lambda: fork(generations - 1))


def fork(generations):
    if (child := os.fork()) == 0:
        try:
            check(generations)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        print(f"a child ended with {status}", file=sys.stderr, flush=True)
        os._exit(1)


def on_another_thread(action):
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


def in_a_hook(action):
    leaf = gotensor.ones(1, requires_grad=True)
    leaf.register_hook(lambda _: action())
    leaf.backward()


def main(count):
    warnings.simplefilter("ignore", DeprecationWarning)
    sys.setswitchinterval(2e-4)
    for work in (multiply, accumulate, accumulate, make_garbage, come_and_go):
        threading.Thread(target=repeat, args=[work], daemon=True).start()
    places = [lambda action: action(), on_another_thread, in_a_hook]
    for number in range(count):
        faulthandler.dump_traceback_later(2 * SECONDS_TO_HANG, exit=True)
        places[number % 3](lambda number=number: fork(generations=2 * (number % 10 == 0)))
    print(f"{count} forks on {gotensor._C._build_info()[0]}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
