"""What a frozen function shares with its program: arguments, hooks and optimizers."""

import copy
import dataclasses
import gc
import weakref

import pytest

import gotensor as torch
from gotensor import nn, optim


def plain(value):
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, torch.Tensor) else value


def traces_of(program):
    """Runs a generator eagerly and traced, and counts the traces if both yield the same."""
    calls = []

    def traced(fn):
        return torch.trace(lambda *args: calls.append(None) or fn(*args), frozen=True)

    runs = []
    for wrap in (lambda fn: fn, traced):
        torch.manual_seed(0)
        runs.append([plain(value) for value in program(wrap)])
    assert runs[0] == runs[1]
    return len(calls)


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: x.relu_() * 2,
        lambda x: x[1:].mul_(x[1:].clone()),
        lambda x: x.exp_(),
        lambda x: x.register_hook(torch.neg) and x * 2,
    ],
)
@pytest.mark.parametrize("as_view", [False, True])
def test_an_argument_with_a_history_can_be_written(fn, as_view, device):
    def program(wrap):
        weight, call = torch.randn(4, device=device, requires_grad=True), wrap(fn)
        for _ in range(3):
            whole = weight * 2
            x = whole[1:] if as_view else whole
            (call(x).sum() + (whole.sum() if x._version else 0)).backward()
            yield whole, weight.grad

    assert traces_of(program) == 1


def test_a_leaf_is_not_written_by_a_graph_that_was_traced_for_another():
    traced, leaf = torch.trace(torch.relu_, frozen=True), torch.full((2,), -1.0, requires_grad=True)
    traced(leaf * 2)
    with pytest.raises(RuntimeError, match="a leaf that requires grad"):
        traced(leaf)
    assert leaf.tolist() == [-1, -1]


def test_an_argument_can_be_made_to_require_grad_and_be_hooked():
    def slope(x):
        x.requires_grad_().register_hook(lambda grad: grad * 3)
        return torch.autograd.grad(x.sin().sum(), x, create_graph=True)[0]

    def program(wrap):
        call = wrap(slope)
        for _ in range(3):
            call(x := torch.randn(2)).sum().backward()
            yield x.requires_grad, x.grad

    assert traces_of(program) == 1


def test_a_write_through_a_returned_view_reaches_the_arguments_history():
    weight, x = torch.ones(2, requires_grad=True), torch.zeros(3, 2)[1:].detach()
    torch.trace(lambda x: x[1], frozen=True)(x).add_(weight)
    x.sum().backward()
    assert (x.tolist(), weight.grad.tolist()) == ([[0, 0], [1, 1]], [1, 1])


def test_changes_to_containers_reach_the_caller():
    @dataclasses.dataclass
    class Total:
        value: torch.Tensor

    def step(state, recent):
        state["total"].value = state["total"].value + state.pop("new")
        recent.append(recent.pop(0) * 2)

    def program(wrap):
        state, recent = {"total": Total(torch.zeros(1))}, [torch.ones(1), torch.randn(1)]
        call = wrap(step)
        for _ in range(4):
            state["new"] = torch.randn(1)
            yield call(state, recent), list(state), state["total"].value, recent

    assert traces_of(program) == 1


def test_one_tensor_as_two_arguments_gets_both_gradients():
    x = torch.ones(1, requires_grad=True)
    traced = torch.trace(lambda a, b: (a * 2 + b * 3).sum().backward(), frozen=True)
    traced(x, x.detach().requires_grad_())
    for _ in range(3):
        x.grad = None
        traced(x, x)
        assert x.grad.item() == 5


@pytest.mark.parametrize("through_optimizer", [False, True])
def test_a_parameter_can_be_an_argument_of_its_own_step(through_optimizer, device):
    def program(wrap):
        weight = torch.randn(2, device=device, requires_grad=True)
        optimizer = optim.SGD([weight], 0.1)

        @wrap
        def step(w):
            optimizer.zero_grad() if through_optimizer else setattr(w, "grad", None)
            (w.sin().sum() * w).sum().backward()
            optimizer.step()
            return w.detach().sum().exp() * w.detach()

        for _ in range(4):
            yield step(weight), weight

    assert traces_of(program) <= 2


@pytest.mark.parametrize("is_argument", [False, True])
def test_a_backward_pass_calls_the_hooks_that_a_tensor_has_now(is_argument):
    def program(wrap):
        weight = torch.ones(1, requires_grad=True)
        call = wrap(lambda w=weight: torch.autograd.grad(w * 2, w))
        arguments = [weight] * is_argument
        yield call(*arguments)
        for factor in (3, 5):
            with weight.register_hook(lambda grad, k=factor: grad * k):
                yield call(*arguments), call(*arguments)
        yield call(*arguments)

    assert traces_of(program) == (5 if is_argument else 3)


def test_a_stored_tensor_loses_no_gradient_silently():
    weight, stored = torch.ones(1, requires_grad=True), []
    torch.trace(lambda: stored.append(y := weight + 1) or y, frozen=True)()
    with pytest.raises(RuntimeError, match="return it"):
        stored[0].backward()


@pytest.mark.parametrize(
    ("rate", "traces"),
    [(lambda old, t: t, 1), (lambda old, t: t * 2, 2), (lambda old, t: old * t, 5)],
)
def test_a_rate_can_be_a_tensor_argument(rate, traces, device):
    def program(wrap):
        weight = torch.randn(2, device=device, requires_grad=True)
        optimizer = optim.Adam([weight], 0.5)
        group = optimizer.param_groups[0]

        @wrap
        def step(t):
            group["lr"] = rate(group["lr"], t)
            optimizer.zero_grad()
            weight.square().sum().backward()
            optimizer.step()

        for i in range(5):
            yield step(torch.tensor(0.9**i)), weight, group["lr"]

    assert traces_of(program) == traces


def test_a_scheduler_can_take_the_loss():
    def program(wrap):
        optimizer = optim.SGD([torch.ones(1)], 1.0)
        scheduler = optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0)
        call = wrap(lambda x: scheduler.step(x.square().sum()))
        for _ in range(6):
            yield call(torch.randn(2)), optimizer.param_groups[0]["lr"]

    assert traces_of(program) == 1


def test_an_averaged_model_can_be_updated():
    def program(wrap):
        averaged = optim.swa_utils.AveragedModel(model := nn.Linear(2, 2))
        call = wrap(lambda x: averaged.update_parameters(model) or averaged(x))
        for _ in range(3):
            model.reset_parameters()
            yield call(torch.ones(2))

    assert traces_of(program) == 1


def test_a_gradient_through_weights_that_have_been_updated_is_an_error():
    optimizer = optim.SGD([weight := torch.ones(1, requires_grad=True)], 0.1)

    def step():
        (loss := weight * weight).backward(retain_graph=True)
        optimizer.step()
        loss.backward()

    for call in (step, torch.trace(step, frozen=True)):
        with pytest.raises(RuntimeError, match="modified in place"):
            call()


def test_a_step_that_replaces_a_gradient_in_use_is_an_error():
    class Halving(optim.Optimizer):
        def step(self):
            weight.grad = weight.grad / 2

    optimizer = Halving([weight := torch.ones(1, requires_grad=True)], {})

    @torch.trace(frozen=True)
    def step(set_to_none):
        (weight * 2).backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none)

    step(True)
    assert weight.grad is None
    with pytest.raises(RuntimeError, match=r"Halving\.step replaced a gradient"):
        step(False)


def test_results_keep_their_class_and_their_identity():
    class Tagged(torch.Tensor):
        pass

    traced = torch.trace(lambda x: ((y := x * 2), y), frozen=True)
    first, second = traced(torch.ones(1))
    assert first is second
    assert type(traced(torch.ones(1).as_subclass(Tagged))[0]) is Tagged


def test_a_trainer_that_holds_its_traced_step_can_be_copied_and_collected():
    class Trainer:
        def __init__(self):
            self.weight, self.factor = torch.ones(1), 0.5
            optimizer = optim.SGD([self.weight], 0.1)
            self.scheduler = optim.lr_scheduler.LambdaLR(optimizer, self.rate)
            self.step = torch.trace(self.work, frozen=True)

        def rate(self, _):
            return self.factor

        def work(self):
            self.scheduler.optimizer.step()
            self.scheduler.step()
            return self.weight.add_(1)

    trainer = Trainer()
    trainer.step()
    assert (copy.deepcopy(trainer).step().item(), trainer.weight.item()) == (3, 2)
    trainer = weakref.ref(trainer)
    gc.collect()
    assert trainer() is None


def assign(x, key, value):
    x[key] = value
    return x


def add_at(x, key):
    x[key] += 1
    return x


@pytest.mark.parametrize(
    "fn",
    [
        lambda x, i: x[i],
        lambda x, i: x[None, :, i.cpu()],
        lambda x, i: x[i, [0, 1]] * x[i, i] * x[i][i],
        lambda x, i: assign(x, i, x[i - 1] * 2),
        lambda x, i: assign(x, (i, i), 5),
        lambda x, i: add_at(x, (i, i)),
        lambda x, i: assign(x, x > 0, x.max().detach()),
        lambda x, i: assign(x, x[:, 0] > 0, x.detach().sum(0)),
        lambda x, i: assign(x, (slice(None), x[0] > 0), 1),
    ],
)
def test_tensors_index_and_assign(fn, device):
    def program(wrap):
        call = wrap(lambda x, i: fn(x.clone(), i))
        for i in (0, 2, -1):
            x = torch.randn(3, 3, device=device, requires_grad=True)
            (y := call(x, torch.tensor(i, device=device))).sum().backward()
            yield y, x.grad

    assert traces_of(program) == 1


@pytest.mark.parametrize(
    "fn",
    [
        lambda x, i: x[i].zero_(),
        lambda x, i: (x[i], x.zero_()),
        lambda x, i: assign(x, i + 1, x[i].zero_()),
    ],
)
def test_a_copy_is_not_mistaken_for_the_view_that_a_tensor_picks(fn):
    with pytest.raises(RuntimeError, match="is a copy while tracing"):
        torch.trace(fn, frozen=True)(torch.ones(3, 3), torch.tensor(0))


def replace_data(a, b):
    b.grad.data = b.grad * 2


@pytest.mark.parametrize("change", [replace_data, lambda a, b: replace_data(a.grad.sum(), b)])
@pytest.mark.parametrize("other", [torch.clone, torch.detach, torch.zeros_like, lambda x: x])
@pytest.mark.parametrize("is_shared_first", [True, False])
def test_gradients_may_be_one_tensor_in_some_calls(change, other, is_shared_first):
    def outcome(wrap):
        a, b = torch.ones(3, requires_grad=True), torch.ones(3, requires_grad=True)
        a.grad = torch.zeros(3)

        @wrap
        def step(x):
            change(a, b)
            (a * x + b * x * 2).sum().backward()
            return a.grad + 0

        found = []
        for is_shared in (is_shared_first, not is_shared_first) * 2:
            b.grad = a.grad if is_shared else other(a.grad)
            found.append(plain([step(torch.arange(3.0)), a.grad, b.grad]))
        return found

    assert outcome(torch.trace(frozen=True)) == outcome(lambda step: step)


@pytest.mark.parametrize("replaced", range(4))
@pytest.mark.parametrize("order", [1, 2])
def test_the_backward_pass_sees_data_that_was_replaced_after_the_call(replaced, order):
    def outcome(wrap):
        torch.manual_seed(0)
        x, y = torch.randn(2, 3, requires_grad=True), torch.randn(2, 3, requires_grad=True)
        scale, weight = torch.randn(9)[4:7].requires_grad_(), torch.randn(3, 3, requires_grad=True)
        inputs = x, y * 2, scale, weight
        result = wrap(lambda x, y: nn.functional.linear(x * scale * y, weight).sin())(*inputs[:2])
        inputs[replaced].data = torch.randn(*inputs[replaced].shape, 2)[..., 1]
        leaves = x, y, scale, weight
        found = torch.autograd.grad(result.sum(), leaves, create_graph=order == 2)
        if order == 2:
            found = torch.autograd.grad(sum(g.square().sum() for g in found), leaves)
        return found

    torch.testing.assert_close(outcome(torch.trace(frozen=True)), outcome(lambda fn: fn))


@pytest.mark.parametrize(
    "fn", [lambda x, t: x * t + x * t[:], nn.functional.binary_cross_entropy_with_logits]
)
def test_replaced_data_that_a_run_cannot_follow_is_refused(fn):
    x, target = torch.ones(3, requires_grad=True), torch.zeros(3)
    result = torch.trace(fn, frozen=True)(x, target).sum()
    target.data = torch.ones(3)
    with pytest.raises(RuntimeError, match="was given other data after a frozen function"):
        result.backward()
