"""Symbolic traces have PyTorch's nodes, and compute what the original does."""

import copy
import math
import operator
import pickle

import pytest
import torch
import torch.fx

import gotensor
import gotensor.fx


def clipped(x):
    return x if x.sum() > 0 else -x


torch.fx.wrap("clipped")
gotensor.fx.wrap("clipped")


def network(T):
    class Net(T.nn.Module):
        def __init__(self):
            super().__init__()
            self.firstBlock = T.nn.Sequential(T.nn.Linear(4, 4), T.nn.ReLU())
            self.scale = T.nn.Parameter(T.rand(4))
            self.register_buffer("shift", T.rand(4))
            self.plain = T.rand(4)

        def forward(self, input, gain=2):
            rows, width = input.shape
            x = self.firstBlock(self.firstBlock(input)) * self.scale / math.sqrt(width)
            x += self.shift - x[:, :1] + T.ones(4)
            x = T.nn.functional.gelu(T.cat([x, 1 - x * self.plain], dim=1))
            return {"total": x.view(rows, -1).sum(1) * gain, "rest": (clipped(x), x.T)}

    T.manual_seed(0)
    return Net()


def steps(module):
    return [(n.op, n.name, [each.name for each in n.all_input_nodes]) for n in module.graph.nodes]


def test_a_trace_has_the_same_nodes_and_state():
    ours, theirs = (T.fx.symbolic_trace(network(T)) for T in (gotensor, torch))
    assert steps(ours) == steps(theirs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert "gelu = gelu(cat" in ours.code


@pytest.mark.parametrize(
    "copier", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_trace_and_its_copies_compute_what_the_original_does(copier):
    net = network(gotensor)
    traced = copier(gotensor.fx.symbolic_trace(net))
    for rows, options in (3, {}), (5, {"gain": 3}):
        x = gotensor.randn(rows, 4)
        gotensor.testing.assert_close(traced(input=x, **options), net(x, **options), rtol=0, atol=0)
    (got,), (expected,) = (
        gotensor.autograd.grad(m(x)["total"].sum(), m.scale) for m in (traced, net)
    )
    assert got.equal(expected)


@pytest.mark.parametrize("T", [gotensor, torch])
def test_a_graph_can_be_edited(T):
    traced = T.fx.symbolic_trace(lambda x, y: (x + y).relu())
    graph = traced.graph
    (total,) = graph.find_nodes(op="call_function", target=operator.add)
    with pytest.raises(RuntimeError):
        graph.erase_node(total)
    with graph.inserting_after(total):
        total.replace_all_uses_with(graph.call_function(T.mul, total.args))
    assert graph.eliminate_dead_code()
    traced.recompile()
    assert [node.name for node in graph.nodes] == ["x", "y", "mul", "relu", "output"]
    assert traced(T.tensor(3), T.tensor(4)) == 12
    assert T.fx.Interpreter(traced).run(T.tensor(2), T.tensor(4)) == 8


@pytest.mark.parametrize("T", [gotensor, torch])
def test_what_needs_a_value_raises_and_leaves_no_patch(T):
    call, root = T.nn.Module.__call__, math.sqrt
    for function in lambda x: x if x else -x, lambda x: [-row for row in x]:
        with pytest.raises(T.fx.proxy.TraceError):
            T.fx.symbolic_trace(function)
    assert (T.nn.Module.__call__, math.sqrt) == (call, root)


@pytest.mark.parametrize("T", [gotensor, torch])
def test_a_fixed_input_is_checked(T):
    traced = T.fx.symbolic_trace(lambda x, flip: -x if flip else x, {"flip": True})
    assert traced(T.tensor(3), True) == -3
    with pytest.raises(AssertionError):
        traced(T.tensor(3), False)


def test_a_long_graph_is_copied_without_recursion():
    def count(x):
        for _ in range(2000):
            x = x + 1
        return x

    assert copy.deepcopy(gotensor.fx.symbolic_trace(count))(0) == 2000
