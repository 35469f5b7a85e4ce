"""`autograd.graph`'s hooks and edges do what PyTorch's do."""

from importlib import import_module

import pytest

from parity.support.side_by_side import compare


def test_what_the_saved_tensor_hooks_are_given():
    def run(torch):
        w, x, seen = torch.nn.Parameter(torch.rand(3)), torch.rand(3), []
        h = w + 1

        def pack(t):
            seen.append([t is w, t is x, t is h, t.requires_grad, t.is_leaf, t.detach().clone()])
            return t.detach().half()

        def unpack(t):
            seen.append(torch.is_grad_enabled())
            return t.float()

        with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
            y = (w * x).exp() * 2 + h.sin() + w.cos()
        x.add_(1)
        y.sum().backward()
        return seen, w.grad

    compare(run)


@pytest.mark.parametrize("mode", ["all", "any"])
def test_a_hook_on_several_gradients(mode):
    def run(torch):
        a, b, unused = (torch.rand(2, requires_grad=True) for _ in range(3))
        (c, d), seen = (a * b).unbind(), []
        handle = torch.autograd.graph.register_multi_grad_hook(
            (a, b, c, d, unused), seen.append, mode=mode
        )
        (c * 2).backward(retain_graph=True)
        (c * d).backward(inputs=[a], retain_graph=True)
        unused.sum().backward()
        handle.remove()
        c.backward()
        return seen if mode == "all" else [seen[0], len(seen), seen[-1]]

    compare(run)


def test_edges_stand_for_tensors():
    def run(torch):
        edge = torch.autograd.graph.get_gradient_edge
        x = torch.rand(2, requires_grad=True)
        h = x * 2
        before, y = edge(h), h.mul_(3).sin()
        found = torch.autograd.grad(edge(y), [before, edge(x)], torch.ones(2), retain_graph=True)
        torch.autograd.backward(edge(y), torch.ones(2), inputs=edge(x))
        return found, x.grad, before.output_nr, before.node.name(), edge(x).node.name()[-14:]

    compare(run)


def test_incrementing_versions():
    def run(torch):
        x, y = torch.ones(1), torch.ones(1)
        torch.autograd.graph.increment_version(x)
        torch.autograd.graph.increment_version(t for t in (x, y))
        return x._version, y._version

    compare(run)


@pytest.mark.parametrize("early_stop", [True, False])
def test_a_checkpoint_repeats_the_same_side_effects(early_stop):
    def run(torch):
        checkpoint = import_module(f"{torch.__name__}.utils.checkpoint").checkpoint
        norm, count = torch.nn.BatchNorm1d(2), torch.zeros(())

        def inner(a):
            b = norm(a).tanh()
            count.add_(1)
            return b

        def outer(a):
            b = checkpoint(inner, a.sin(), use_reentrant=False, early_stop=early_stop)
            (slope,) = torch.autograd.grad(b.square().sum(), a, create_graph=True)
            return b * slope

        x = torch.rand(4, 2, requires_grad=True)
        checkpoint(inner, x, use_reentrant=False, early_stop=early_stop).square().sum().backward()
        effects = count.clone(), norm.running_mean.clone()
        checkpoint(outer, x, use_reentrant=False, early_stop=early_stop).sum().backward()
        return effects, x.grad

    compare(run, 1e-3)
