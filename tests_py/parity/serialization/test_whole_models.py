"""Each library runs the layers that the other pickled whole."""

import importlib
import io
import pickle

import pytest
import torch

import gotensor
from parity.nn import test_layer_families, test_special_layers
from parity.support.side_by_side import assert_alike, evaluate, plain

SEQUENCE = "randn(3, 2, 4)"
LAYERS = [
    *(
        (family.replace("#", f"{count}d"), inputs)
        for family in test_layer_families.FAMILIES
        for count, inputs in test_layer_families.IMAGES.items()
    ),
    *((layer, test_layer_families.IMAGES[2]) for layer in test_layer_families.ON_IMAGES),
    *(case for case in test_special_layers.LAYERS if "param" not in case[0]),
    *(
        (layer, SEQUENCE)
        for layer in [
            *("LSTM(4, 3, 2, bidirectional=True, proj_size=2)", "GRU(4, 3, bias=False)"),
            *("RNN(4, 3, 2, 'relu', dropout=.5)", "TransformerEncoderLayer(4, 2, 8)"),
            "TransformerEncoder(TransformerEncoderLayer(4, 2, 8, activation='gelu'), 2).eval()",
            *("PReLU(2)", "GELU()", "ELU()", "CELU()", "SELU()", "SiLU()", "Mish()", "ReLU6()"),
            *("LeakyReLU()", "Hardtanh()", "Hardswish()", "Softplus()", "Threshold(0, 1)"),
            *("Softmax(1)", "LogSoftmax(1)", "Dropout()", "Dropout1d()", "MaxPool1d(2)"),
            *("Flatten()", "Linear(4, 2)", "SyncBatchNorm(2).eval()"),
        ]
    ),
    *((f"{cell}(4, 3)", "randn(2, 4)") for cell in ("RNNCell", "GRUCell", "LSTMCell")),
    *(
        (layer, f"{SEQUENCE}.sigmoid(), {SEQUENCE}.sigmoid()")
        for layer in [
            *("Transformer(4, 2, 1, 1, 8)", "Bilinear(4, 4, 2)", "CosineSimilarity()"),
            *("MSELoss()", "BCELoss()", "BCEWithLogitsLoss()", "CrossEntropyLoss()"),
            *("SmoothL1Loss()", "HuberLoss()", "KLDivLoss(reduction='sum')", "PoissonNLLLoss()"),
        ]
    ),
    ("MultiheadAttention(4, 2, add_bias_kv=True)", f"*[{SEQUENCE}] * 3"),
    ("Embedding(4, 2, 0)", "torch.arange(4)"),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("writer", "reader"), [(torch, gotensor), (gotensor, torch)])
@pytest.mark.parametrize(("layer", "inputs"), LAYERS)
def test_a_whole_layer_runs_in_the_other_library(writer, reader, layer, inputs):
    def run(library, module):
        library.manual_seed(1)
        return [repr(module), plain(module(*evaluate(library, f"[{inputs}]")))]

    module, file = evaluate(writer, layer), io.BytesIO()
    run(writer, module)  # A lazy layer crosses over once it has its shapes.
    writer.save(module, file)
    twin = reader.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert_alike(run(reader, twin), run(writer, module), 1e-4)


def pruned_twice(library, module):
    prune = importlib.import_module(f"{library.__name__}.nn.utils.prune")
    prune.l1_unstructured(module, "weight", 2)
    prune.ln_structured(module, "weight", 1, n=2, dim=0)
    prune.custom_from_mask(module, "bias", library.tensor([1, 0, 1]))


def with_a_load_hook(library, module):
    module.register_load_state_dict_pre_hook(count_loads)


def count_loads(module, *args):
    module.loads = getattr(module, "loads", 0) + 1


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("writer", "reader"), [(torch, gotensor), (gotensor, torch)])
@pytest.mark.parametrize(
    "change",
    [
        lambda library, module: library.nn.utils.spectral_norm(module),
        lambda library, module: library.nn.utils.weight_norm(module),
        pruned_twice,
        with_a_load_hook,
    ],
)
def test_a_layer_with_hooks_crosses_over(writer, reader, change):
    def run(library, module):
        state = module.state_dict()
        module.load_state_dict(state)
        output = module(library.ones(4))
        output.sum().backward()
        gradients = [parameter.grad for parameter in module.parameters()]
        return plain([state, dict(state._metadata), output, gradients, vars(module).get("loads")])

    module, file = writer.nn.Linear(4, 3), io.BytesIO()
    change(writer, module)
    writer.save(module, file)
    twin = reader.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert_alike(run(reader, twin), run(writer, module), 1e-5)


def test_an_old_spectral_norm_state_dict_gives_its_weight():
    module, u = gotensor.nn.utils.spectral_norm(gotensor.nn.Linear(4, 3)), gotensor.ones(3) / 3**0.5
    original = gotensor.arange(12.0).view(3, 4).cos() + gotensor.eye(3, 4)
    state = {"weight": original / 3, "weight_orig": original, "weight_u": u, "bias": u * 0}
    module.eval().load_state_dict(state)
    gotensor.testing.assert_close(module(gotensor.eye(4)).T, original / 3)
    gotensor.nn.utils.remove_spectral_norm(module)
    assert not module._state_dict_hooks and not module._load_state_dict_pre_hooks


def test_a_plainly_pickled_storage_inside_a_checkpoint_loads():
    class Nested:
        def __reduce__(self):
            return torch.arange(3).untyped_storage().__reduce__()

    file = io.BytesIO()
    torch.save(Nested(), file)
    assert gotensor.load(io.BytesIO(file.getvalue())).nbytes() == 24


@pytest.mark.parametrize("writer", [torch, gotensor])
@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_allowed_layers_and_functions_load_without_trust(writer, activation):
    layer, file = f"TransformerEncoderLayer(4, 2, 8, activation={activation!r})", io.BytesIO()
    writer.save(evaluate(writer, layer), file)
    ours = evaluate(gotensor, layer)
    with gotensor.serialization.safe_globals([*map(type, ours.modules()), ours.activation]):
        assert gotensor.load(io.BytesIO(file.getvalue())).activation is ours.activation


def test_a_saved_version_crosses_over():
    ours, theirs = io.BytesIO(), io.BytesIO()
    gotensor.save(gotensor.torch_version.TorchVersion("2.13"), ours)
    torch.save(torch.__version__, theirs)
    assert torch.load(io.BytesIO(ours.getvalue()), weights_only=False) > "2.9"
    assert gotensor.load(io.BytesIO(theirs.getvalue())) > "2.9"


def test_pytorchs_plain_pickles_load_under_the_launcher(run_python, tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"x": torch.arange(4)[1:]}))
    (tmp_path / "a.py").write_text("import pickle; print(pickle.load(open('a.pkl', 'rb')))")
    assert run_python(["-m", "gotensor", "a.py"]).stdout == "{'x': tensor([1, 2, 3])}\n"
