"""Past a limit, or out of memory, the error comes at once and the process goes on."""

import io
import os
import pickle
import zipfile

import pytest

import gotensor


def nested(depth, width=1):
    return [nested(depth - 1, width)] * width if depth else 0


class Endless:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return 1


def test_the_stated_limits_hold():
    assert gotensor.tensor(nested(64)).dim() == 64
    assert gotensor.ones(1).expand(2**58).numel() == 2**58
    for work, message in [
        (lambda: gotensor.ones([1] * 65), "at most 64 dimensions"),
        (lambda: gotensor.tensor(nested(65)), "nested"),
        (lambda: gotensor.tensor(nested(30, 2)), "items in all"),
        (lambda: gotensor.tensor([[0] * 10**5] * 10**5), "items in all"),
        (lambda: gotensor.tensor(range(2**40)), "items in all"),
        (lambda: gotensor.tensor(Endless()), "more items than its length"),
        (lambda: gotensor.empty(0, 2**30, 2**30), "too many elements"),
        (lambda: gotensor.empty(2**58, dtype=gotensor.complex128), "not enough memory"),
        (lambda: gotensor.empty(2**59, dtype=gotensor.complex128), "too many elements"),
        (lambda: gotensor.empty(2**26 + 1, 0).unbind(), "pieces"),
        (lambda: gotensor.empty(2**25, 2**25, 0).tolist(), "not enough memory"),
        (lambda: gotensor.ones(1).expand(2**50).debug_string(2**40), "not enough memory"),
        (lambda: gotensor.dot(*gotensor.ones(1).expand(2, 2**56)), "not enough memory"),
        (lambda: gotensor.fft.fft(gotensor.ones(1), 2**26 + 1), "longer than"),
        (lambda: gotensor.special.legendre_polynomial_p(gotensor.zeros(1), 2**40), "degree"),
    ]:
        with pytest.raises((RuntimeError, ValueError), match=message):
            work()


def test_huge_counts_cost_nothing_on_empty_tensors():
    assert gotensor.empty(0, 2**50).diff(2**49).shape == (0, 2**49)
    assert gotensor.empty(0, 5).diff(2**62).shape == (0, 0)
    assert gotensor.pca_lowrank(gotensor.empty(0, 2), niter=2**62)[1].shape == (0,)


def test_more_than_the_machine_has_is_refused_before_it_is_touched():
    piece, held = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 8, []
    with pytest.raises(RuntimeError, match="not enough memory"):
        held.extend(gotensor.empty(piece, dtype=gotensor.uint8) for _ in range(200))
    held.clear()
    assert gotensor.ones(1 << 20).sum().item() == 1 << 20


GREEDY = [
    "g.zeros(1 << 30)",
    "[g.ones(1 << 16) for _ in forever]",
    "[g.ones(100) for _ in forever]",
    "[one[0] for _ in forever]",
    "functools.reduce(lambda t, _: t.t(), forever, g.ones(1, 1, requires_grad=True))",
    "[w.__setitem__(0, w[0] + 1) for w in [g.ones(2, requires_grad=True) * 1] for _ in forever]",
    "remembering(lambda: functools.reduce(lambda t, _: t + 1, forever, one))",
    "g.trace(lambda x: functools.reduce(lambda t, _: t + 1, forever, x), frozen=True)(one)",
    "g.cat([one] * 2_000_000)",
    "one.expand(1 << 25).unbind()",
    "one.expand(1 << 23).tolist()",
    "one.expand(1 << 23).sort()",
    "g.fft.fft(one.expand((1 << 21) + 1))",
    "g.linalg.svd(g.eye(2800))",
    "g.ones(2).tensor_split(g.tensor(1).expand(1 << 23))",
]


@pytest.mark.parametrize("cores", [2, 64])
@pytest.mark.parametrize(("limit", "usage", "spare"), [("AS", "Size", 350), ("DATA", "Data", 250)])
def test_go_never_runs_out_under_a_cap(run_python, limit, usage, spare, cores):
    program = f"""
        import functools, resource, gotensor as g

        one, forever = g.ones(1), range(1 << 60)

        def remembering(work):
            with g.recompute():
                work()

        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        used = int(status["Vm{usage}"].split()[0]) << 10
        resource.setrlimit(resource.RLIMIT_{limit}, (used + ({spare} << 20),) * 2)
        for code in {GREEDY}:
            try:
                eval(code)
            except RuntimeError as error:
                print("not enough memory" in str(error), (one + 1).item())
    """
    process = run_python(program, env={"GOMAXPROCS": cores})
    assert process.stdout.splitlines() == ["True 2.0"] * len(GREEDY)


def test_threads_that_start_under_a_cap_leave_the_reserve(run_python):
    program = """
        import resource, gotensor as g

        def mapped():
            return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()

        x, before = g.empty(1 << 22), mapped()
        resource.setrlimit(resource.RLIMIT_AS, (1 << 40,) * 2)
        for _ in range(10):
            x.fill_(3).lgamma_()
        print(mapped() - before)
    """
    process = run_python(program, env={"GOMAXPROCS": 64, "MALLOC_ARENA_MAX": None})
    # Go's heap may take another 64 MiB at any time, and so may a thread that the import started.
    assert int(process.stdout) < 192 << 20


@pytest.mark.parametrize("stack_bytes", [None, 256 << 10])
def test_nested_passes_stop_before_the_end_of_the_stack(run_python, stack_bytes):
    process = run_python(f"""
        import sys, threading, gotensor as g

        def nest(grad=None):
            x = g.ones(1, requires_grad=True)
            x.register_hook(nest)
            x.backward()

        def work():
            try:
                nest()
            except RecursionError:
                print((g.ones(1) + 1).item())

        sys.setrecursionlimit(10**8)
        if {stack_bytes}:
            threading.stack_size({stack_bytes})
            threading.Thread(target=work).start()
        else:
            work()
    """)
    assert process.stdout == "2.0\n"


@pytest.mark.parametrize(
    ("call", "terms"),
    [
        ("F.conv1d(ones(1, 1, 100_000), ones(1, 1, 2000))", 2000),
        ("F.conv2d(ones(1, 3, 400, 400), ones(3, 1, 21, 21), groups=3)", 441),
        ("F.embedding_bag(g.zeros(800, 500, dtype=g.long), ones(10, 400), mode='sum')", 500),
        ("ones(500, 500) @ ones(500, 500, 2)", 500),
        ("ones(500, 2, 500) @ ones(1, 500, 500)", 500),
    ],
)
def test_a_small_result_needs_no_huge_temporary(run_python, call, terms):
    process = run_python(f"""
        import resource, gotensor as g
        from gotensor.nn import functional as F

        ones = lambda *shape: g.ones(shape, requires_grad=True)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        (result := {call}).sum().backward()
        print(*result.unique().tolist())
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 250 << 10
    """)
    assert float(process.stdout) == terms


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("F.interpolate(ones(1, 30, 1000, 1000), 10, mode='bilinear', antialias=True).round()", 1),
        ("F.adaptive_avg_pool2d(ones(1, 30, 1000, 1000), 7)", 1),
        ("F.grid_sample(ones(1, 1, 2, 2), ones(1, 1500, 1500, 2), align_corners=True)", 1),
        ("ones(20_000_000).histc(1)", 20_000_000),
        ("(~ones(20_000_000).bool()).nonzero().sum()", 0),
        ("ones(1, 2000, dtype=g.half) @ ones(2000, 40_000, dtype=g.half)", 2000),
        ("ATTEND(ones(64, 1, 64), *[ones(1, 16384, 64)] * 2, enable_gqa=True).round()", 1),
    ],
)
def test_a_large_input_needs_no_temporaries_of_many_times_its_size(run_python, call, value):
    process = run_python(f"""
        import resource, gotensor as g
        from gotensor.nn import functional as F

        def peak():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        def ones(*shape, **options):
            global before
            made, before = g.ones(shape, **options), peak()
            return made

        ATTEND = F.scaled_dot_product_attention
        print(*({call}).unique().tolist())
        assert peak() - before < 120 << 10
    """)
    assert float(process.stdout) == value


def test_a_list_too_long_to_read_under_a_cap_is_refused(run_python):
    program = """
        import resource, gotensor as g

        items = [0] * 20_000_000
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (250 << 20),) * 2)
        g.tensor(items)
    """
    assert "RuntimeError: not enough memory to read" in run_python(program, status=1).stderr


def test_a_small_tensor_that_got_no_memory_is_not_used_again(run_python):
    run_python("""
        import resource, gotensor as g

        held, usual = [g.ones(1)], resource.getrlimit(resource.RLIMIT_AS)
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (150 << 20), usual[1]))
        try:
            while True:
                held.append(g.ones(100))
        except RuntimeError:
            resource.setrlimit(resource.RLIMIT_AS, usual)
        assert g.ones(100).sum().item() == 100
    """)


@pytest.mark.parametrize(
    "body",
    [
        pickle.BYTEARRAY8 + (2**40).to_bytes(8, "little"),
        b"cbuiltins\nbytearray\n(I1099511627776\ntR",
        b"cbuiltins\nlist\n(cbuiltins\nrange\n(I1099511627776\ntRtR",
        b"ctorch\nFloatStorage\n(I1099511627776\ntR",
        b"ctorch\nFloatTensor\n(I1099511627776\nt\x81",
    ],
)
def test_a_size_that_a_checkpoint_only_claims_is_not_allocated(body):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02" + body + pickle.STOP)
    with pytest.raises(RuntimeError, match="damaged"):
        gotensor.load(io.BytesIO(file.getvalue()))


def test_tuples_too_deep_to_hash_are_refused():
    file, key = io.BytesIO(), pickle.NONE + pickle.TUPLE1 * 500_000
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02}" + key + b"Ns.")
    older = pickle.dumps(0x1950A86A20F9469CFC6C, 2) + b"\x80\x02}" + key + b"Ns."
    for data in (file.getvalue(), older):
        with pytest.raises(RuntimeError, match="nests tuples"):
            gotensor.load(io.BytesIO(data))


def test_a_compressed_size_that_the_index_only_claims_is_not_read():
    file = io.BytesIO()
    gotensor.save([], file)
    data = bytearray(file.getvalue())
    compressed_size = data.index(b"PK\x01\x02") + 20
    data[compressed_size : compressed_size + 4] = (2**31).to_bytes(4, "little")
    with pytest.raises(RuntimeError, match="longer than the file"):
        gotensor.load(io.BytesIO(data))
