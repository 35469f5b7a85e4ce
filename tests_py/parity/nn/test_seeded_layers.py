"""Seeded layers, losses and initialisers give PyTorch's values, gradients, text and errors.

Each case is an expression, which both libraries evaluate with their own modules in scope.
"""

import inspect

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare, evaluate, forward_and_backward
from support.outcomes import class_raised

ACTIVATIONS_IN_PLACE = [
    *("ReLU(", "ReLU6(", "SELU(", "SiLU(", "Mish(", "Hardsigmoid(", "Hardswish(", "ELU(", "CELU("),
    *("LeakyReLU(", "LeakyReLU(0.2,", "ELU(0.5,", "CELU(2.0,", "Threshold(0.5, -3,"),
    *("Hardtanh(", "Hardtanh(-2, 0.5,"),
]
ACTIVATIONS = [
    *(f"{start}{end})" for start in ACTIVATIONS_IN_PLACE for end in ("", "inplace=True")),
    *("Sigmoid()", "Tanh()", "Softsign()", "LogSigmoid()", "Softplus()", "Softplus(2, 3)"),
    *("GELU()", "GELU('tanh')", "PReLU()", "PReLU(3, 0.1)", "Hardtanh(min_value=-3)"),
    *("Softmax(-1)", "Softmin(0)", "LogSoftmax(1)", "Identity(3, x=1)"),
]
LAYERS = [
    *((text, "randn(2, 3, 5) * 4") for text in ACTIVATIONS),
    *(
        (f"{name}()", f"randn({[2, 3, 4, 2][:rank]})")
        for name in ("Softmax", "Softmin", "LogSoftmax")
        for rank in range(5)
    ),
    ("Flatten()", "randn(2, 3, 4)"),
    ("Flatten(0, 1)", "randn(2, 3, 4)"),
    ("Linear(5, 3)", "randn(4, 5)"),
    ("Linear(5, 3, bias=False)", "randn(5)"),
    ("Linear(5, 20, dtype=torch.float64)", "randn(2, 4, 5).double()"),
    ("Linear(0, 2)", "randn(3, 0)"),
    ("Embedding(6, 4)", "randint(6, (3, 5))"),
    ("Embedding(6, 2, padding_idx=-2)", "randint(6, (20,))"),
    ("Embedding(6, 3, norm_type=1, scale_grad_by_freq=True)", "randint(5, (3, 5))"),
    ("Embedding.from_pretrained(randn(4, 2), freeze=False, padding_idx=0)", "randint(4, (9,))"),
    ("Conv1d(2, 3, 3)", "randn(2, 2, 7)"),
    ("Conv1d(2, 4, 3, padding='same', dilation=2, groups=2)", "randn(2, 9)"),
    ("Conv2d(3, 4, 3, padding=1)", "randn(2, 3, 5, 6)"),
    ("Conv2d(4, 6, [3, 2], (2, 1), (1, 0), (1, 2), 2, False)", "randn(2, 4, 7, 6)"),
    ("Conv2d(1, 2, 3, padding='valid', dtype=torch.float64)", "randn(1, 5, 5).double()"),
    ("Conv3d(2, 2, (1, 3, 3), padding='same')", "randn(2, 2, 3, 4, 4)"),
    ("Conv3d(2, 3, 2, stride=2)", "randn(1, 2, 4, 5, 4)"),
    ("MaxPool1d(3, 2, 1)", "randn(2, 3, 9)"),
    ("MaxPool2d(2)", "randn(2, 3, 5, 6)"),
    ("MaxPool2d((3, 2), 2, (1, 0), 2, return_indices=True, ceil_mode=True)", "randn(3, 8, 8)"),
    ("MaxPool3d(2, return_indices=True)", "randn(1, 2, 4, 4, 5)"),
    ("Dropout(0.3)", "randn(6, 7)"),
    ("Dropout(0.3, inplace=True)", "randn(6, 7)"),
    ("Dropout(1.0)", "randn(3)"),
    ("Dropout().eval()", "randn(6, 7)"),
    *(
        (f"Dropout{n}d(0.4, {inplace})", f"randn({[3, 4, 2, 2, 2][:rank]})")
        for n, ranks in ((1, (2, 3)), (2, (2, 3, 4)), (3, (3, 4, 5)))
        for rank in ranks
        for inplace in (False, True)
    ),
    (
        "Sequential(Conv2d(1, 2, 3), ReLU(), MaxPool2d(2), Flatten(), Dropout(), Linear(8, 3))",
        "randn(2, 1, 6, 6)",
    ),
]


@pytest.mark.parametrize(("module", "inputs"), LAYERS)
def test_a_layer_has_the_same_values_and_gradients(module, inputs):
    compare(lambda library: forward_and_backward(library, module, inputs))


LOSSES = [
    ("L1Loss(", "randn(4, 3), randn(4, 3)"),
    ("MSELoss(", "randn(4, 3), randn(4, 3)"),
    ("MSELoss(", "randn(4, 1), randn(4)"),
    ("SmoothL1Loss(beta=0.7,", "randn(4, 3), randn(4, 3)"),
    ("BCELoss(", "rand(4, 3), rand(4, 3)"),
    ("BCELoss(rand(3),", "rand(4, 3), rand(4, 3)"),
    ("BCEWithLogitsLoss(rand(3), pos_weight=rand(3),", "randn(4, 3), rand(4, 3)"),
    ("NLLLoss(rand(3), ignore_index=1,", "randn(8, 3), randint(3, (8,))"),
    ("CrossEntropyLoss(", "randn(8, 3), randint(3, (8,))"),
    ("CrossEntropyLoss(", "randn(8, 3), randn(8, 3).softmax(1)"),
    (
        "CrossEntropyLoss(rand(3), ignore_index=0, label_smoothing=0.2,",
        "randn(2, 3, 4), randint(3, (2, 4))",
    ),
]
REDUCTIONS = [
    "",
    "reduction='sum'",
    "reduction='none'",
    "size_average=False",
    "reduce=False",
    "size_average=True, reduction='sum'",
    "reduction='elementwise_mean'",
]


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize(("start", "inputs"), LOSSES)
def test_a_loss_has_the_same_values_and_gradients(start, inputs, reduction):
    compare(lambda library: forward_and_backward(library, f"{start}{reduction})", inputs))


@pytest.mark.parametrize(
    "expression",
    [
        *(
            f"F.{loss}(randn(5), randn(5), reduction={reduction!r}, weight=rand(5))"
            for loss in ("l1_loss", "mse_loss")
            for reduction in ("mean", "sum", "none")
        ),
        "F.nll_loss(randn(4, 3), randint(3, (4,)), size_average=False)",
        "F.relu6(randn(9) * 9), F.sigmoid(randn(3)), F.tanh(randn(3)), F.relu_(randn(3))",
        "F.softmax(randn(2, 3), 1, dtype=torch.float64)",
        "F.max_pool2d(input=randn(1, 4, 4), kernel_size=2)",
        "F.linear(input=randn(2, 3), weight=randn(4, 3))",
        "F.one_hot(randint(4, (5,)), 6)",
        "F.dropout(randn(9), training=False)",
    ],
)
def test_a_function_gives_the_same_results(expression):
    compare(lambda library: evaluate(library, expression))


@pytest.mark.parametrize(
    "expression",
    [
        "Linear(7, 30).state_dict(), Conv2d(4, 6, 3, groups=2).state_dict()",
        *(
            f"init.{name}(torch.empty(6, 4, 3))"
            for name in (
                "uniform_",
                "normal_",
                "ones_",
                "zeros_",
                "dirac_",
                "trunc_normal_",
                "xavier_uniform_",
                "xavier_normal_",
                "kaiming_uniform_",
                "kaiming_normal_",
                "normal",
                "xavier_uniform",
                "kaiming_normal",
            )
        ),
        "init.constant(Parameter(torch.empty(2)), 3)",
        "init.eye_(randn(3, 5)), init.eye_(randn(4, 2))",
        "init.dirac_(randn(6, 2, 3, 2), groups=2), init.dirac_(randn(2, 3, 3, 1, 4))",
        "init.sparse_(torch.empty(7, 4), 0.4, std=2)",
        "init.xavier_normal_(torch.empty(5, 4), init.calculate_gain('tanh'))",
        "init.kaiming_uniform_(torch.empty(5, 4, 2), 0.2, 'fan_out')",
        "init.kaiming_normal_(torch.empty(5, 4).double(), nonlinearity='relu')",
        "init.kaiming_normal_(torch.empty(0, 4))",
        "init.uniform_(torch.empty(5), -2, 3, torch.Generator().manual_seed(1))",
        "init.trunc_normal_(torch.empty(50), 1, 0.5, 0.7, 1.6)",
        "init.trunc_normal_(torch.empty(50), 1, 2, 0.5, 1.2)",
        "init.trunc_normal_(torch.empty(50), 0, 1, 1, 3)",
        "init.trunc_normal_(torch.empty(5, 6).t(), 0, 1, -6, -5)",
        "[init.calculate_gain(name) for name in ('conv2d', 'sigmoid', 'leaky_relu', 'selu')]",
    ],
)
def test_an_initialiser_draws_the_same_values(expression):
    compare(lambda library: evaluate(library, expression), tolerance=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [(0.5,), (100,), (0.5, 1), (0.5, 3.0), (0.1, "inf"), (0.1, float("inf"))],
    ids=str,
)
def test_gradients_are_clipped_alike(arguments):
    def run(library):
        model = library.nn.Linear(4, 3)
        model(library.randn(5, 4)).square().sum().backward()
        norm = library.nn.utils.clip_grad_norm_(model.parameters(), *arguments)
        library.nn.utils.clip_grad_value_(model.bias, 0.05)
        return norm, model.weight.grad, model.bias.grad

    compare(run)


@pytest.mark.parametrize(
    "expression",
    [
        "Module(), Sequential(), ModuleList(), ModuleDict(), ParameterList(), ParameterDict()",
        "ModuleList([ReLU(), ReLU(), Sequential(Tanh()), Sequential(Tanh()), None, ReLU()])",
        "ModuleDict({'b': ModuleList([Tanh()]), 'a': None})",
        "Sequential(OrderedDict(a=ReLU(), b=Tanh(), c=GELU()))[1:]",
        "Sequential(ReLU(), Tanh()).insert(-1, GELU()) * 2 + Sequential(SiLU())",
        "(ModuleList([ReLU(), Tanh()]) + [GELU()])[::-1]",
        "ParameterList([rand(2)]), Sequential(ParameterList([rand(2, 3).double(), 3, ReLU()]))",
        "ParameterDict({'b': rand(2), 'a': rand(()), 'c': None})",
        "ParameterDict([('b', rand(2)), ('a', rand(1))]) | ParameterDict({'c': rand(3)})",
        "type('Custom', (Sequential,), {'extra_repr': lambda self: 'a\\nb'})(ReLU())",
        "Sequential(Linear(1, 1)).state_dict(prefix='net.')._metadata",
        "Linear(1, 1).load_state_dict(Linear(1, 1).state_dict())",
        "Sequential(Linear(1, 1)).load_state_dict({'0.x': 1, 'y': 1, '0.bias.z': 1}, False)",
        "Parameter(), Parameter(None, False)",
        "PReLU().to(float).weight, PReLU().to('cpu', torch.half, True).weight",
        "MaxPool2d(1, return_indices=True)(rand(1, 1, 2))",
    ],
)
def test_modules_print_alike(expression):
    compare(lambda library: repr(evaluate(library, expression)))


@pytest.mark.parametrize(
    "expression",
    [
        "Module(1)",
        "Module()(1)",
        "ReLU().train(1)",
        "Linear(1, 1).to(torch.int32)",
        "Linear(1, 1).type(torch.IntTensor)",
        "Parameter(torch.tensor([1]))",
        "setattr(Linear(1, 1), 'weight', rand(1))",
        "setattr(Linear(1, 1), 'weight', ReLU())",
        "setattr(Sequential(ReLU()), '0', 1)",
        "setattr(BCELoss(), 'weight', 1)",
        "setattr(ReLU(), 'forward', Parameter())",
        "ReLU().register_buffer('', None)",
        "ReLU().register_buffer(1, None)",
        "ReLU().add_module('a.b', None)",
        "ReLU().add_module('inplace', None)",
        "Linear(1, 1).load_state_dict({})",
        "Linear(1, 1).load_state_dict([])",
        "Linear(1, 1).load_state_dict({'bias': rand(2)}, False)",
        "Sequential([ReLU()])",
        "Sequential(ReLU())[1]",
        "Sequential(ReLU())['0']",
        "Sequential() + 1",
        "Sequential() * 0",
        "Sequential() * 1.0",
        "Sequential().insert(1, ReLU())",
        "ModuleList(3)",
        "ModuleDict([1])",
        "ModuleDict([(1, 2, 3)])",
        "ModuleDict({'keys': ReLU()})",
        "ParameterList(rand(2))",
        "ParameterDict({1: rand(1)})",
        "ParameterDict().popitem()",
        "Conv2d(3, 4, 3, groups=2)",
        "Conv2d(3, 4, 3, groups=0)",
        "Conv2d(3, 4, 3, padding='x')",
        "Conv2d(3, 4, 3, 2, padding='same')",
        "Conv2d(3, 4, 3, padding_mode='x')",
        "Embedding(3, 2, 3)",
        "Embedding(3, 2, _weight=rand(2, 2))",
        "Embedding(3, 2)(torch.tensor([3]))",
        "Hardtanh(1, 1)",
        "F.hardtanh(rand(1), 2, 1)",
        "Dropout(2)",
        "F.dropout(rand(1), -1)",
        "F.dropout1d(rand(2))",
        "F.mse_loss(rand(1), rand(1), reduction='x')",
        "F.mse_loss(rand(2), rand(2), weight=rand(1))",
        "BCELoss()(rand(2), rand(2, 1))",
        "BCEWithLogitsLoss()(rand(2), rand(2, 1))",
        "init.calculate_gain('x')",
        "init.calculate_gain('leaky_relu', 'x')",
        "init.xavier_uniform_(rand(2))",
        "init.kaiming_normal_(rand(2, 2), mode='x')",
        "init.eye_(rand(2))",
        "init.dirac_(rand(3, 1, 1), 2)",
        "init.sparse_(rand(2), 0.1)",
    ],
)
def test_bad_input_raises_the_same_class(expression):
    ours, theirs = (class_raised(evaluate, library, expression) for library in (gotensor, torch))
    assert ours is theirs


@pytest.mark.parametrize(
    "expression",
    [
        "setattr(Module.__new__(Module), 'a', ReLU())",
        "Linear(1, 1).get_submodule('weight')",
        "Linear(1, 1).get_buffer('weight')",
        "ReLU().set_submodule('a', ReLU(), strict=True)",
    ],
)
def test_a_missing_member_is_an_attribute_error(expression):
    for library in (gotensor, torch):
        with pytest.raises(AttributeError):
            evaluate(library, expression)


@pytest.mark.parametrize("namespace", ["nn", "F", "init", "nn.utils", "torch.optim"])
def test_arguments_have_the_same_names_order_and_defaults(namespace):
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        # A default such as F.relu is each library's own function.
        return [(p.name, p.kind, getattr(p.default, "__name__", p.default)) for p in parameters]

    ours, theirs = evaluate(gotensor, namespace), evaluate(torch, namespace)
    compared = 0
    for name in ours.__all__:
        reference = getattr(theirs, name)
        if inspect.isfunction(reference) or inspect.isclass(reference):
            expected = arguments(reference)
            if not any(kind is inspect.Parameter.VAR_KEYWORD for _, kind, _ in expected):
                assert arguments(getattr(ours, name)) == expected, name
                compared += 1
    assert compared


def test_layers_live_at_the_same_module_paths():
    for name in gotensor.nn.modules.__all__:
        ours, theirs = getattr(gotensor.nn, name), getattr(torch.nn, name)
        assert getattr(evaluate(gotensor, theirs.__module__), name) is ours
