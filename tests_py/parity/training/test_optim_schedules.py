"""Schedulers, and optimizers with sparse gradients, take PyTorch's steps."""

import copy

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare, evaluate

SIMPLE = [
    *("LambdaLR(o, [lambda e: 1 / (e + 1), lambda e: .9 ** e]", "MultiplicativeLR(o, lambda e: .9"),
    *(
        "StepLR(o, 3, .5",
        "MultiStepLR(o, [0, 3, 3, 7]",
        "ExponentialLR(o, .8",
        "ConstantLR(o, .5, 3",
    ),
    *("LinearLR(o, .2, .9", "PolynomialLR(o, 6, 2", "CosineAnnealingLR(o, 4, .01"),
    *("CosineAnnealingWarmRestarts(o, 3", "CosineAnnealingWarmRestarts(o, 2, 2, .01"),
    *(f"CyclicLR(o, .01, [.5, 1], 2, 3, {mode!r}, .9" for mode in ("triangular2", "exp_range")),
    *("CyclicLR(o, .01, 1, 2, scale_fn=lambda x: 1 / x", "OneCycleLR(o, [1, 2], 16"),
    "OneCycleLR(o, 1, None, 4, 4, anneal_strategy='linear', three_phase=True",
]
COMBINED = [
    "ChainedScheduler([ConstantLR(o), CosineAnnealingLR(o, 5), StepLR(o, 2)])",
    "SequentialLR(o, [LinearLR(o), CosineAnnealingLR(o, 5), ExponentialLR(o, .5)], [3, 8])",
    "SequentialLR(o, [ConstantLR(o), CosineAnnealingWarmRestarts(o, 3)], [4])",
    "SequentialLR(o, [CosineAnnealingWarmRestarts(o, 3), PolynomialLR(o)], [4])",
]


def optimizer(library, name="SGD"):
    groups = [{"params": [library.zeros(1, requires_grad=True)], "lr": lr} for lr in (0.1, 0.3)]
    return getattr(library.optim, name)(groups)


def scheduler(library, text, o):
    return eval(text, {**vars(library.optim.lr_scheduler), "o": o})


def follow(schedule, arguments):
    values = []
    for argument in arguments:
        values += schedule.get_last_lr()
        for group in schedule.optimizer.param_groups:
            values += [group["lr"], group.get("momentum", 0), *group.get("betas", ())]
        schedule.optimizer.step()
        schedule.step(*argument)
    return values


def assert_same(run):
    assert run(gotensor) == pytest.approx(run(torch), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("name", ["SGD", "Adam"])
@pytest.mark.parametrize("text", [f"{start})" for start in SIMPLE] + COMBINED)
def test_a_schedule_gives_the_same_rates(text, name):
    assert_same(
        lambda library: follow(scheduler(library, text, optimizer(library, name)), [()] * 14)
    )


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("start", SIMPLE)
def test_jumping_to_an_epoch(start):
    epochs = [(2,), (9,), (), (3,), (0,), ()]
    assert_same(lambda library: follow(scheduler(library, f"{start})", optimizer(library)), epochs))


@pytest.mark.parametrize("start", SIMPLE)
@pytest.mark.parametrize("epoch", [2, 7])
def test_resuming_by_last_epoch(start, epoch):
    def run(library):
        o = optimizer(library)
        follow(scheduler(library, f"{start})", o), [()] * epoch)
        return follow(scheduler(library, f"{start}, last_epoch={epoch})", o), [()] * 6)

    assert_same(run)


@pytest.mark.parametrize("text", [f"{start})" for start in SIMPLE] + COMBINED)
@pytest.mark.parametrize(("saver", "loader"), [(torch, gotensor), (gotensor, torch)])
def test_state_dicts_cross_over(text, saver, loader):
    first, second = (scheduler(library, text, optimizer(library)) for library in (saver, loader))
    follow(first, [()] * 5)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    assert follow(second, [()] * 6) == pytest.approx(follow(first, [()] * 6), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("options", ["patience=1", "'max', .5, 0, .3, 'abs', 2, [.04, 0]"])
def test_a_plateau_lowers_the_rate_alike(options):
    metrics = [(value,) for value in (3, 2, 2, 2.2, 2, 1, 4, 4.2, 1, 1, 1, 1, 1)]
    text = f"ReduceLROnPlateau(o, {options})"
    assert_same(lambda library: follow(scheduler(library, text, optimizer(library)), metrics))


@pytest.mark.parametrize(
    ("name", "options", "sparse"),
    [
        *((name, {}, False) for name in ("Adagrad", "Adadelta", "Adamax")),
        *(
            (name, {"weight_decay": 0.1, "maximize": True}, False)
            for name in ("Adagrad", "Adadelta", "Adamax")
        ),
        *((name, {"lr": 0.1}, True) for name in ("SGD", "Adagrad", "SparseAdam")),
        ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5}, True),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}, True),
        ("SparseAdam", {"maximize": True, "betas": (0.5, 0.8)}, True),
    ],
)
def test_an_optimizer_takes_the_same_steps(name, options, sparse):
    # Unless this is chosen, PyTorch warns about its default.
    torch.sparse.check_sparse_tensor_invariants.disable()

    def run(library):
        table = evaluate(library, f"Embedding(6, 3, sparse={sparse})")
        o = getattr(library.optim, name)(table.parameters(), **options)
        for _ in range(5):
            o.zero_grad()
            table(library.randint(6, (4,))).square().sum().backward()
            o.step()
        return table.weight, repr(o), None if name == "SGD" else o.state_dict()

    compare(run)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lr": 0.01, "max_iter": 4},
        {"history_size": 2, "max_eval": 6},
        {"lr": 0.5, "max_iter": 1},
    ],
)
def test_lbfgs_takes_the_same_steps(search, options):
    def run(library):
        x, unused = (library.randn(n, dtype=library.float64, requires_grad=True) for n in (4, 2))
        o = library.optim.LBFGS([x, unused], line_search_fn=search, **options)
        losses = []

        def rosenbrock():
            o.zero_grad()
            losses.append((10 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum())
            losses[-1].backward()
            return losses[-1]

        return [o.step(rosenbrock) for _ in range(3)], losses, x, repr(o), o.state[x]["n_iter"]

    compare(run, 1e-7)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("Adadelta", "Adamax", "AdamW")),
        ("SGD", {"momentum": 0.9}),
        ("Adam", {"amsgrad": True}),
        ("RMSprop", {"centered": True, "momentum": 0.5}),
        ("Adagrad", {"initial_accumulator_value": 0.5}),
    ],
)
def test_a_complex_parameter_takes_the_same_steps(name, options):
    def run(library):
        z = library.tensor([1 + 2j, -3j], requires_grad=True)
        o = getattr(library.optim, name)([z], lr=0.1, **options)
        for _ in range(3):
            o.zero_grad()
            (z - 1).abs().square().sum().backward()
            o.step()
        return z, o.state_dict()

    compare(run)
