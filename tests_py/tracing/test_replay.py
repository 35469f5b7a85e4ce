"""Frozen functions: signatures, replay, what is read live, and what can't be traced."""

import collections
import dataclasses
import gc
import threading

import pytest

import gotensor as torch
from gotensor import nn
from gotensor.testing import assert_close


def counted(fn):
    def call(*args, **kwargs):
        calls.append(None)
        return fn(*args, **kwargs)

    calls = []
    return torch.trace(call, frozen=True), calls


def test_trace_of_a_matrix_is_still_its_diagonals_sum():
    assert torch.trace(torch.eye(3)).item() == torch.trace(input=torch.eye(3)).item() == 3
    with pytest.raises(TypeError):
        torch.trace(3)


def test_a_function_runs_once_for_each_signature(device):
    def fn(x, scale=2):
        return (x * scale + 1).relu().sum(-1)

    traced, calls = counted(fn)
    x = torch.randn(4, 4, device=device)
    cases = [(x,), (x.t(),), (x.double(),), (x[:2],), (x, 3), (x, 3.0), (x.long(), 0.5)]
    for case in cases:
        for _ in range(3):
            x.normal_()
            assert torch.equal(traced(*case), fn(*case))
    assert torch.equal(traced(x[2:]), fn(x[2:]))
    assert len(calls) == len(cases)


def test_each_call_has_results_of_its_own(device):
    traced = torch.trace(
        lambda x: (x + 1, torch.tensor([7.0]), torch.zeros(2, device=device)), frozen=True
    )
    first = traced(torch.zeros(2, device=device))
    for result in first[1:]:
        result.add_(1)
    second = traced(torch.ones(2, device=device))
    assert [t.tolist() for t in first + second] == [[1, 1], [8], [1, 1], [2, 2], [7], [0, 0]]


def test_arguments_and_results_nest():
    Pair = collections.namedtuple("Pair", "low high")

    @dataclasses.dataclass
    class Summary:
        both: Pair
        label: str

    @torch.trace(frozen=True)
    def fn(batch, *, extra):
        return {"out": Summary(Pair(batch["x"][0] + extra, batch["x"][1].max(0)), "a"), "n": None}

    for value in (1.0, 2.0):
        x = torch.full((2,), value)
        result = fn({"x": [x, x * 3]}, extra=x)
        assert result["out"].both.low.tolist() == [2 * value] * 2
        assert (result["out"].both.high.values.item(), result["n"]) == (3 * value, None)
    with pytest.raises(TypeError, match="returns tensors"):
        torch.trace(lambda x: torch.distributions.Normal(x, 1, validate_args=False), frozen=True)(x)
    with pytest.raises(TypeError, match="hashable"):
        torch.trace(lambda x: None, frozen=True)({1})


def test_captured_tensors_are_read_live(device):
    layer, scale = nn.Linear(3, 2).to(device), torch.tensor(2.0)
    traced, calls = counted(lambda x: layer(x) * scale + layer.bias.data)
    x = torch.randn(2, 3, device=device)

    def check():
        assert torch.equal(traced(x), layer(x) * scale + layer.bias)

    check()
    layer.weight.data.mul_(2)
    scale.fill_(5)
    check()
    layer.bias.data = torch.ones(2, device=device)
    check()
    assert len(calls) == 1
    replaced = layer.weight
    layer.weight = nn.Parameter(replaced.detach() + 1)
    del replaced
    check()


def test_python_values_are_those_of_the_recorded_call():
    settings = {"scale": 2}
    traced, calls = counted(lambda x: x * settings["scale"])
    for settings["scale"] in (2, 3):
        assert traced(torch.ones(1)).item() == 2
    assert (traced(torch.ones(2)).tolist(), len(calls)) == ([3, 3], 2)


def test_an_argument_is_not_confused_with_a_tensor_that_is_captured():
    weight = torch.ones(2)
    traced = torch.trace(lambda x: x - weight, frozen=True)
    assert traced(weight).tolist() == [0, 0]
    assert traced(torch.zeros(2)).tolist() == [-1, -1]


def test_writes_happen_once_in_each_call(device):
    total = torch.zeros(2, device=device)

    @torch.trace(frozen=True)
    def fn(x):
        total.add_(x.mul_(2))
        return x

    for _ in range(3):
        x = torch.ones(2, device=device)
        assert fn(x) is x
    assert (total.tolist(), x.tolist(), x._version, total._version) == ([6, 6], [2, 2], 1, 3)
    assert fn(total).tolist() == [24, 24]
    assert fn(total[:]).tolist() == [96, 96]


@pytest.mark.filterwarnings("ignore:poisson has no CUDA kernel")
def test_random_draws_are_fresh_and_are_the_eager_ones(device):
    def fn(x):
        return nn.functional.dropout(x, 0.5) + torch.randn_like(x) + torch.poisson(x)

    x, runs = torch.ones(20, device=device), []
    for function in (fn, torch.trace(fn, frozen=True)):
        torch.manual_seed(1)
        runs.append([function(x).tolist() for _ in range(3)])
    assert runs[0] == runs[1]
    assert runs[1][0] != runs[1][1]


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: nn.functional.rrelu(x, training=True),
        lambda x: torch.distributions.Uniform(x, x + 1).rsample(),
        lambda x: torch.distributions.MultivariateNormal(x, x.exp().diag()).sample(),
    ],
)
def test_draws_that_look_at_their_inputs_can_be_traced(draw):
    runs = []
    for function in (draw, torch.trace(draw, frozen=True)):
        torch.manual_seed(1)
        runs.append([function(torch.randn(5)).tolist() for _ in range(3)])
    assert runs[0] == runs[1]


def test_autocast_is_part_of_the_signature():
    traced, x = torch.trace(lambda x: x @ x, frozen=True), torch.ones(2, 2)
    with torch.autocast("cpu"):
        assert traced(x).dtype is torch.bfloat16
    assert traced(x).dtype is torch.float32


def test_a_method_can_be_decorated_and_can_call_another():
    class Net(nn.Linear):
        @torch.trace(frozen=True)
        def forward(self, x):
            return self.inner(super().forward(x))

        @torch.trace(frozen=True)
        def inner(self, x):
            return x.tanh()

    x = torch.randn(2)
    for net in (Net(2, 2), Net(2, 2)):
        assert torch.equal(net(x), nn.Linear.forward(net, x).tanh())


def test_state_that_a_function_keeps_stays_right():
    class Holder:
        velocity, carried = None, torch.zeros(1)

    @torch.trace(frozen=True)
    def set_up_once(x):
        if Holder.velocity is None:
            Holder.velocity = torch.zeros_like(x)
        return Holder.velocity.add_(x) * 1

    @torch.trace(frozen=True)
    def replace(x):
        history.append(Holder.carried)
        Holder.carried = Holder.carried + x
        return Holder.carried * 1

    history = []
    for function in (set_up_once, replace):
        assert [function(torch.ones(1)).item() for _ in range(5)] == [1, 2, 3, 4, 5]


READS = [
    lambda x: x.sum().item(),
    lambda x: 1 if x.sum() > 0 else 2,
    lambda x: x.cpu().numpy(),
    lambda x: x.tolist(),
    lambda x: x[x > 0],
    lambda x: x.nonzero(),
    lambda x: x.unique(),
    lambda x: torch.zeros(x.long()[0]),
    lambda x: print(x),
    lambda x: CAPTURED.item(),
    lambda x: CAPTURED.numpy(),
    lambda x: torch.tensor([CAPTURED, CAPTURED]),
]
CAPTURED = torch.ones(())


@pytest.mark.parametrize("read", READS)
def test_reading_a_value_names_the_line(read, device):
    line = f"test_replay.py, line {read.__code__.co_firstlineno}"
    with pytest.raises(RuntimeError, match=f"(?s)while tracing.*{line}"):
        torch.trace(read, frozen=True)(torch.ones(2, device=device))


def test_a_failed_trace_changes_nothing():
    weight = torch.ones(2, requires_grad=True)

    def fn(x):
        (weight * x).sum().backward()
        weight.data = weight.data - weight.grad
        return weight.sum().item()

    with pytest.raises(RuntimeError, match="while tracing"):
        torch.trace(fn, frozen=True)(torch.ones(2))
    assert (weight.tolist(), weight.grad) == ([1, 1], None)


def test_checks_of_values_happen_in_each_call():
    loss = torch.trace(nn.functional.binary_cross_entropy, frozen=True)
    loss(torch.rand(2), torch.rand(2))
    with pytest.raises(RuntimeError, match="from 0 to 1"):
        loss(torch.rand(2) + 1, torch.rand(2))
    density = torch.trace(
        lambda x: torch.distributions.Normal(0.0, x, validate_args=True).log_prob(x), frozen=True
    )
    density(torch.ones(1))
    with pytest.raises(ValueError, match="scale"):
        density(-torch.ones(1))
    pick = torch.trace(lambda x, index: x[index], frozen=True)
    with pytest.raises(IndexError):
        pick(torch.ones(2), torch.tensor([2]))
    assert pick(torch.ones(2), torch.tensor([1])).tolist() == [1]


def test_pointwise_chains_are_fused_and_buffers_reused(device):
    def fn(x):
        for _ in range(6):
            x = ((x @ x).sin() * 0.5 + 1).half().float()
        return x

    traced, x = torch.trace(fn, frozen=True), torch.randn(8, 8, device=device)
    for _ in range(4):
        assert torch.equal(traced(x), fn(x))
    assert str(traced).count("fused:") == 6
    assert traced.graph.workspace_bytes <= 3 * x.nbytes


def test_the_graph_prints_as_text_and_as_graphviz():
    weight, x = torch.ones(2, 2), torch.ones(2)
    weight.name, x.name = 'w"];\n\\', "x"
    traced = torch.trace(lambda x: (x * 2).exp().softmax(0) + weight, frozen=True)
    with pytest.raises(RuntimeError, match="no graph"):
        _ = traced.graph
    traced(x)
    assert str(traced.graph).splitlines() == [
        'graph(%0 "x": float32[2]):',
        r'  %4 "w\"];\n\\": float32[2, 2] = captured',
        "  fused:",
        '    %1: float32[2] = mul(%0 "x", 2)',
        "    %2: float32[2] = exp(%1)",
        "  %3: float32[1, 2, 1] = softmax(%2)",
        r'  %5: float32[2, 2] = add(%3, %4 "w\"];\n\\", [1])',
        "  return %5",
    ]
    dot = traced.graph.to_dot()
    assert dot.startswith("digraph {")
    assert dot.count("->") == 5
    assert r'label="%4 \"w\\\"];\\n\\\\\": float32[2, 2]\l"];' in dot


def test_threads_share_a_traced_function():
    traced, wrong = torch.trace(lambda x: (x @ x + 1) @ x, frozen=True), []

    def work(value):
        x = torch.full((128, 128), value)
        wrong.extend(i for i in range(20) if not torch.equal(traced(x), (x @ x + 1) @ x))

    threads = [threading.Thread(target=work, args=(float(i),)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []


def test_a_graph_frees_all_that_it_holds():
    gc.collect()
    before = torch._C._host_bytes_in_use()
    model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
    traced = torch.trace(lambda x, model=model: model(x) * torch.tensor([2.0]), frozen=True)
    for _ in range(3):
        traced(torch.ones(4, 8, requires_grad=True)).sum().backward()
    assert_close(traced(torch.ones(8)), model(torch.ones(8)) * 2)
    del model, traced
    gc.collect()
    assert torch._C._host_bytes_in_use() == before


def test_offsets_count_from_the_start_of_an_arguments_storage():
    def fn(x):
        return x.as_strided((1,), (1,), 3) + x.storage_offset()

    traced, data = torch.trace(fn, frozen=True), torch.arange(9.0)
    for start in (0, 1, 2, 1):
        assert torch.equal(traced(data[start : start + 4]), fn(data[start : start + 4]))
    with pytest.raises(RuntimeError, match="before an argument's first element"):
        traced(data[5:])


def test_a_function_mode_applies_to_just_the_calls_inside_it():
    class Cosines(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return (torch.cos if func is torch.sin else func)(*args, **(kwargs or {}))

    traced, x = torch.trace(lambda x: torch.sin(x) + 1, frozen=True), torch.zeros(1)
    for _ in range(2):
        with Cosines():
            assert traced(x).item() == 2
        assert traced(x).item() == 1
