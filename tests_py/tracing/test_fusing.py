"""What `compile` fuses, and the memory that it takes."""

import gc
import tracemalloc

import pytest

import gotensor as torch
from gotensor import nn
from support.fusing import LARGE, assert_as_eager
from support.launches import counted, require_standin


def rotary(x, w):
    x = x.unflatten(-1, (4, -1)).transpose(0, 1)
    low, high = x.chunk(2, -1)
    return x * w[: x.size(-1)] + torch.cat([-high, low], -1)


def layer_norm(x, w):
    centred = x - x.mean(-1, keepdim=True)
    return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt() * w


def interleaved(x, w):
    y = x * 2
    torch.rand(3, device=x.device).sort()
    return (y.t() + 1).t().reshape(-1).tanh()


FORMULAS = [
    lambda x, w: (x * w + x[:, :1]).sigmoid().half().float(),
    lambda x, w: x * (x.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt() * w,
    lambda x, w: (y := (x - x.amax(-1, keepdim=True)).exp()) / y.sum(-1, keepdim=True),
    lambda x, w: torch.where(x > 0, x, x * x).sum(),
    rotary,
    layer_norm,
    interleaved,
]


def kernels_of(traced):
    """The lines of a graph that stand for one kernel each, with a fused one as None."""
    lines = str(traced.graph).splitlines()[1:-1]
    lines = [x for x in lines if not x.startswith("    ") and not x.endswith("captured")]
    return [None if x == "  fused:" else x for x in lines]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("frozen", [False, True])
def test_a_formula_is_one_kernel(formula, frozen, device):
    rows = 1024 if device == "cpu" else 12
    x, w = torch.randn(rows, 256, device=device), torch.randn(256, device=device)
    traced = torch.trace(formula, frozen=frozen)
    assert torch.equal(traced(x, w), formula(x, w))
    assert [k for k in kernels_of(traced) if k is None or "[3]" not in k] == [None]


@pytest.mark.parametrize(
    "sum_windows",
    [lambda x: nn.functional.avg_pool1d(x, 300, 1), lambda x: x.unfold(1, 300, 1).mT.sum(1) / 300],
)
def test_sums_of_overlapping_windows_keep_their_bits(sum_windows):
    x = torch.randn(3, 1000)
    assert torch.equal(torch.compile(sum_windows)(x), sum_windows(x))


def test_a_product_takes_its_activation_and_a_sum_its_columns():
    layer, x = nn.Linear(32, 512), torch.randn(2048, 32)
    for fn in (lambda: layer(x).relu() * 2, lambda: layer(x).tanh().sum(0)):
        traced = torch.trace(fn)
        assert torch.equal(traced(), fn())
        assert kernels_of(traced) == [None]


@pytest.mark.parametrize("how", ["function", "module", "in place"])
def test_a_backward_pass_outside_the_call_is_fused_too(how, cuda):
    class Gated(nn.Module):
        def forward(self, x):
            return x * (x * 1.702).sigmoid() / (x.abs().sum(-1, keepdim=True) + 1)

    model, x = Gated(), torch.randn(4, 64, device="cuda", requires_grad=True)
    expected, seed = torch.autograd.grad(model(x), x, x), x.detach()
    call = {"function": torch.compile(model.forward), "module": torch.compile(model)}.get(
        how, model
    )
    if how == "in place":
        model.compile()
    with counted() as counts:
        found = torch.autograd.grad(call(x), x, seed)
    assert torch.equal(*found, *expected)
    assert counts.by_name == {"nest": 2}


@pytest.mark.parametrize("formula", FORMULAS[:-1])
def test_a_temporary_that_nobody_holds_gets_no_memory(formula, cuda):
    x, w = torch.randn(64, 256, device="cuda"), torch.randn(256, device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    result = torch.compile(formula)(x, w)
    assert torch.cuda.max_memory_allocated() - before < result.nbytes + x.nbytes / 8


def test_results_that_only_the_queue_needs_do_not_pile_up():
    @torch.compile
    def accumulate(total, x):
        peak = 0
        for _ in range(40):
            total += x.cumsum(0)
            peak = max(peak, torch._C._host_bytes_in_use())
        return peak

    x = torch.ones(1 << 20)
    total = torch.zeros_like(x)
    assert accumulate(total, x) - torch._C._host_bytes_in_use() <= (16 << 20) + 2 * x.nbytes
    assert total[2] == 120


def test_changing_shapes_and_numbers_keep_nothing():
    traced, x = torch.trace(lambda x, k: (x * k + 1).relu().sum()), torch.ones(2 * LARGE)

    def held_after(calls):
        for i in calls:
            assert traced(x[i:], i / 2).item() == pytest.approx((len(x) - i) * (i / 2 + 1))
        gc.collect()
        return torch._C._host_bytes_in_use(), tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, later = held_after(range(50)), held_after(range(50, 1000))
    finally:
        tracemalloc.stop()
    assert later[0] == first[0] and later[1] < first[1] + 4096


def test_a_long_loop_is_listed_in_part():
    def count(x):
        for _ in range(20_000):
            x = x + 1
        return x

    traced = torch.trace(count)
    assert traced(torch.zeros(1)).item() == 20_000
    assert str(traced.graph).splitlines()[-2] == "  ..."


def test_the_graph_is_that_of_the_latest_shapes():
    traced = torch.trace(lambda x, y: (x * 2).exp().softmax(0) + y)
    y = torch.ones(1)
    y.name = 'y"'
    for size in (2, 2, 3):
        traced(torch.ones(size), y)
    assert str(traced.graph).splitlines() == [
        r'graph(%0: float32[3], %1 "y\"": float32[1]):',
        "  fused:",
        "    %2: float32[3] = mul(%0, 2)",
        "    %3: float32[3] = exp(%2)",
        "  %4: float32[1, 3, 1] = softmax(%3)",
        r'  %5: float32[3] = add(%4, %1 "y\"", [1])',
        "  return %5",
    ]
    assert traced.graph.to_dot().count("->") == 5


def test_a_lack_of_memory_leaves_no_tensor_with_made_up_values(cuda):
    require_standin()
    weight, kept = torch.ones(4, device="cuda"), []

    @torch.compile
    def call():
        weight.add_(1)
        kept.append(weight[0].expand(1 << 29) * 2)
        kept.append(kept[0][:4] + 1)

    total = torch.cuda.get_device_properties(0).total_memory
    with pytest.raises(torch.OutOfMemoryError):
        filler = torch.empty(max(total - (1 << 30), 0), dtype=torch.uint8, device="cuda")
        call()
    del filler
    assert weight.tolist() == [2] * 4
    for tensor in kept:
        with pytest.raises(RuntimeError, match="no memory"):
            tensor[0].item()


def test_a_lack_of_memory_loses_no_write_that_could_be_made(cuda):
    require_standin()
    weight, source, kept = torch.ones(4, device="cuda"), torch.ones(1, device="cuda"), []
    total = torch.cuda.get_device_properties(0).total_memory

    @torch.compile
    def call():
        weight.add_(1)
        kept.append(source.expand(total) * 2)
        weight.mul_(3)

    with pytest.raises(torch.OutOfMemoryError):
        call()
    assert weight.tolist() == [6] * 4


def test_other_streams_and_events_find_the_kernels_queued(cuda):
    def program(wrap):
        side = torch.cuda.Stream()

        @wrap
        def call(x):
            y = x * 2 + 1
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                z = y.exp() - y
                y.record_stream(side)
            torch.cuda.current_stream().wait_stream(side)
            return z * x

        return [call(torch.randn(50).cuda()) for _ in range(2)]

    assert_as_eager(program)


@pytest.mark.parametrize("shape", [(7, 100), (13, 5000), (9, 20_000)])
def test_equal_rows_have_equal_sums(shape):
    sums = torch.randn(shape[1]).expand(shape).contiguous().sum(1)
    assert len(set(sums.tolist())) == 1


@pytest.mark.parametrize("wrap", [torch.compile, torch.trace(frozen=True)])
@pytest.mark.parametrize("probe", [lambda x: x[1:1000] * 2, lambda x: x.view(-1, 2)[:9].sum(1)])
def test_the_states_of_a_loop_do_not_all_get_memory_at_once(wrap, probe, cuda):
    def simulate(state):
        return [probe(state := state * 1.5) for _ in range(16)]

    def run(fn):
        torch.cuda.reset_peak_memory_stats()
        before, probes = torch.cuda.memory_allocated(), fn(start)
        return torch.cat(probes).tolist(), torch.cuda.max_memory_allocated() - before

    start = torch.ones(1 << 19, dtype=torch.float64, device="cuda")
    (expected, eager_peak), (found, peak) = run(simulate), run(wrap(simulate))
    assert found == expected and peak <= eager_peak + (32 << 20)


def test_a_child_that_is_forked_while_a_gpus_kernels_wait_can_use_the_cpu(cuda, run_python):
    program = f"""
        import gotensor as torch
        from gotensor.utils.data import DataLoader

        @torch.compile
        def epoch():
            total, rows = torch.ones(1, device="cuda") * 2, torch.ones(2, {LARGE}) * 3
            loader = DataLoader(rows, num_workers=1, multiprocessing_context="fork")
            return total + sum(row.mean() for row in loader)

        print(epoch().item())
    """
    assert run_python(program).stdout == "8.0\n"


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2fnuz])
def test_eight_bit_floats_are_fused(dtype, cuda):
    def quantize(x):
        return (x / x.abs().amax(-1, keepdim=True)).to(dtype), (x * 2).to(dtype)

    assert_as_eager(lambda wrap: wrap(quantize)(torch.randn(3, 64).cuda()))


def test_a_kernel_that_a_gpu_lacks_is_refused_at_once(cuda):
    @torch.compile
    def call(x, total):
        with pytest.raises(NotImplementedError, match="kernel for uint64"):
            x.clamp(1, 2)
        total.add_(1)

    call(torch.ones(2, dtype=torch.uint64).cuda(), total := torch.zeros(2).cuda())
    assert total.tolist() == [1, 1]
