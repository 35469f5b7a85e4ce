"""A traced or a compiled function gives the eager results, whatever its Python does."""

import argparse
import contextlib
import ctypes
import operator
import threading

import numpy as np
import pytest

import gotensor as torch
from gotensor import nn, optim
from support.fusing import LARGE, assert_as_eager


class Remembering(nn.Linear):
    def __init__(self):
        super().__init__(2, 2)
        self.hidden, self.is_ready = None, False
        self.register_buffer("average", torch.zeros(2))

    def forward(self, x):
        if not self.is_ready:
            self.bias.data.copy_(x)
            self.is_ready = True
        y = super().forward(x) + (0 if self.hidden is None else self.hidden[0].detach())
        self.hidden, self.penalty = (y.tanh(), 1), y.abs().sum()
        self.average = 0.9 * self.average + y.detach()
        return y + self.average


def test_what_a_module_stores_is_stored_by_each_call(device):
    def program(wrap):
        model = Remembering().to(device)
        call = wrap(model)
        for i in range(16):
            if i % 4 == 3:
                model.hidden = None
            model.zero_grad()
            (call(torch.randn(2, device=device)).sum() + model.penalty).backward()
            yield model.hidden, model.average, model.weight.grad, model.bias

    assert_as_eager(program)


def test_hooks_and_layers_that_come_later_are_noticed():
    model, x = nn.Sequential(nn.Identity()), -torch.ones(1)
    traced = torch.trace(model)
    traced(x)
    handle = model[0].register_forward_hook(lambda module, args, y: y * 2)
    assert traced(x).item() == -2
    handle.remove()
    assert traced(x).item() == -1
    model.append(nn.ReLU())
    assert traced(x).item() == 0


def test_variables_that_are_bound_anew_are_noticed():
    def program(wrap):
        weights = torch.randn(2, 2).unbind()
        call = wrap(lambda x: x * weight * rate)
        for weight in weights:  # noqa: B007
            for step in range(4):
                rate = 0.5 ** (step // 2)
                yield call(torch.ones(2))

    assert_as_eager(program)


@pytest.mark.parametrize(
    ("first", "second", "use"),
    [
        (0, 0.5, operator.mul),
        (0.0, -0.0, operator.truediv),
        (2, 3, operator.pow),
        (None, torch.zeros(1), lambda x, mask: x if mask is None else x * mask),
        (True, False, lambda x, negates: -x if negates else x),
        ("neg", "exp", lambda x, name: getattr(x, name)()),
        (torch.relu, torch.tanh, lambda x, activation: activation(x)),
        (np.float32(1), np.float32(5), operator.mul),
        ([1.0], [5.0], lambda x, factors: x * factors[0]),
    ],
)
def test_a_variable_or_a_setting_of_any_type_is_followed(first, second, use):
    def program(wrap):
        module = nn.Module()
        calls = wrap(lambda x: use(x, variable)), wrap(lambda x: use(x, module.setting))
        for variable in (first, first, second, second):
            module.setting = variable
            yield [call(torch.full((1,), 2.0)) for call in calls]

    assert_as_eager(program)


@pytest.mark.parametrize(
    "change",
    [
        lambda settings: settings.update(scale=2),
        lambda settings: settings.update(shift=2),
        lambda settings: settings["terms"][0].append(2),
        lambda settings: settings["terms"][0].reverse(),
        lambda settings: settings["steps"].add("negate"),
    ],
)
def test_a_change_within_a_container_is_noticed(change):
    def program(wrap):
        settings = {"scale": 1, "terms": ([1, 3],), "steps": set()}

        @wrap
        def call(x):
            x = x * settings["scale"] + settings.get("shift", 0) + settings["terms"][0][-1]
            return -x if "negate" in settings["steps"] else x

        yield call(torch.ones(1)), call(torch.ones(1))
        change(settings)
        yield call(torch.ones(1)), call(torch.ones(1))

    assert_as_eager(program)


def test_the_keys_of_a_dict_and_the_order_of_layers_are_followed():
    def program(wrap):
        model, options, x = nn.Sequential(nn.Sigmoid(), nn.Tanh()), {"a": None}, torch.ones(1)
        call = wrap(lambda x: model(x) * options.get("b", 1))
        yield call(x)
        model._modules["0"] = model._modules.pop("0")
        yield call(x)
        options.clear()
        options["b"] = 3
        yield call(x), call(x)

    assert_as_eager(program)


def test_replaced_methods_and_hooks_of_modules_are_noticed():
    def program(wrap):
        model, x = nn.Identity(), torch.ones(1)
        call = wrap(model.__call__)
        for factor in (2, 3):
            with model.register_forward_hook(lambda module, args, y, k=factor: y * k):
                yield call(x)
        yield call(x)
        with nn.modules.module.register_module_forward_hook(lambda module, args, y: y + 4):
            yield call(x)
        model.forward = torch.neg
        yield call(x), call(x)

    assert_as_eager(program)


def test_a_rate_that_the_function_reads_is_that_of_the_moment():
    optimizer = optim.SGD([torch.ones(1)], 1.0)
    traced = torch.trace(lambda x: x * optimizer.param_groups[0]["lr"])
    for rate in (1.0, 2.0, 2.0, 3.0):
        optimizer.param_groups[0]["lr"] = rate
        assert traced(torch.ones(1)).item() == rate


def test_a_modules_settings_are_followed():
    model, x = nn.Sequential(nn.LeakyReLU(0.5)), -torch.ones(1)
    traced = torch.trace(model)
    assert traced(x).item() == -0.5
    model[0].negative_slope = 0.25
    assert traced(x).item() == -0.25
    model[0] = nn.Identity()
    assert traced(x).item() == -1


def test_a_counter_decides_when_the_optimizer_steps(device):
    def program(wrap):
        weight, count = torch.zeros(LARGE, device=device, requires_grad=True), 0
        optimizer, args = optim.SGD([weight], 1, 0.5), argparse.Namespace(beta=1.0)

        @wrap
        def step(x):
            nonlocal count
            (weight * x * args.beta).sum().backward()
            if (count := count + 1) % 2 == 0:
                optimizer.step()
                optimizer.zero_grad()

        for args.beta in (1.0, 0.5, 0.25, 2.0):
            yield step(torch.randn(LARGE).to(device)), weight

    assert_as_eager(program)


def test_a_modules_mode_is_followed():
    def program(wrap):
        model, x = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout()), torch.randn(8, 3)
        call = wrap(model)
        for mode in (True, False, True):
            model.train(mode)
            yield call(x), model[0].running_mean

    assert_as_eager(program)


@pytest.mark.parametrize(
    "read",
    [
        lambda y: y.sum().item(),
        lambda y: y + 1 if y.mean() > 0 else y - 1,
        lambda y: y[y > 1],
        lambda y: torch.from_numpy(np.cumsum(y.cpu().numpy())),
        lambda y: repr(y),
        lambda y: y.is_allocated,
        lambda y: y.resize_(2 * LARGE)[:LARGE],
        lambda y: y.untyped_storage()[5],
        lambda y: y.pow(y[0] * 0 + 3),
    ],
)
def test_values_can_be_read_midway(read, device):
    def program(wrap):
        call = wrap(lambda x: read(x * 2 + 1))
        return [call(torch.randn(LARGE).to(device)) for _ in range(2)]

    assert_as_eager(program)


@pytest.mark.parametrize("size", [LARGE, 1])
@pytest.mark.parametrize("share", ["from_numpy", "numpy", "data_ptr"])
def test_memory_that_another_library_changes_is_read_in_time(share, size):
    def program(wrap):
        x = torch.ones(size)
        if share == "data_ptr":
            array = np.ctypeslib.as_array((ctypes.c_float * size).from_address(x.data_ptr()))
        elif share == "numpy":
            array = x.numpy()
        else:
            x = torch.from_numpy(array := np.ones(size, np.float32))

        @wrap
        def call(y):
            before = y * x
            array[:] += 1
            x.mul_(2)
            return before + y * x, float(array[0])

        return [call(torch.randn(LARGE)) for _ in range(2)]

    assert_as_eager(program)


@pytest.mark.parametrize(
    "fail",
    [
        lambda y: y[torch.tensor([LARGE])],
        lambda y: y.long() // torch.zeros(LARGE, dtype=torch.long),
        lambda y: y + torch.ones(2),
        lambda y: torch.empty(1 << 46),
    ],
)
def test_an_error_is_raised_where_it_arises_and_earlier_writes_stay(fail):
    def program(wrap):
        total, reached = torch.zeros(LARGE), []

        @wrap
        def call(x):
            total.add_(x)
            with contextlib.suppress(RuntimeError, IndexError):
                fail(total * 2)
                reached.append(None)
            total.mul_(3)
            raise KeyError

        for _ in range(2):
            with pytest.raises(KeyError):
                call(torch.randn(LARGE))
            yield total, reached

    assert_as_eager(program)


@pytest.mark.parametrize("work", [lambda x, y: y.sum().item(), lambda x, y: x.zero_()])
def test_another_thread_sees_the_kernels_in_their_order(work, device):
    def program(wrap):
        @wrap
        def call(x):
            y, seen = x * 2, []
            thread = threading.Thread(target=lambda: seen.append(work(x, y)))
            thread.start()
            thread.join()
            return y + x, seen

        return [call(torch.randn(LARGE).to(device)) for _ in range(2)]

    assert_as_eager(program)


def test_threads_share_a_compiled_function_and_its_weight():
    weight, wrong = torch.randn(1 << 20), []

    def fn(x):
        return ((x * weight).tanh() + x).sum() * weight

    def work(call):
        x = torch.randn(1 << 20)
        expected = fn(x)
        wrong.extend(i for i in range(20) if not torch.equal(call(x), expected))

    calls = [fn, *[torch.compile(fn)] * 2, torch.trace(fn, frozen=True)]
    threads = [threading.Thread(target=work, args=(call,)) for call in calls]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []


def test_a_closure_and_a_custom_function_run_in_every_call():
    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            return grad * (2 if grad.sum() > 0 else 3)

    def program(wrap):
        weight = torch.randn(LARGE, requires_grad=True)
        optimizer = optim.LBFGS([weight], max_iter=2)

        def closure():
            optimizer.zero_grad()
            (loss := Doubled.apply(weight).cos().mean()).backward()
            return loss

        step = wrap(lambda: optimizer.step(closure))
        for _ in range(2):
            yield step(), weight

    assert_as_eager(program)


@pytest.mark.parametrize("transform", [torch.vmap, torch.func.grad, torch.func.jacfwd])
@pytest.mark.parametrize("is_outside", [False, True])
def test_a_transform_goes_inside_or_outside(transform, is_outside):
    def fn(x):
        return ((x * 2).tanh() * x).sum()

    def program(wrap):
        call = transform(wrap(fn)) if is_outside else wrap(transform(fn))
        return [call(torch.randn(3, 5)) for _ in range(2)]

    assert_as_eager(program, [torch.trace, torch.compile, torch.trace(frozen=True)])
