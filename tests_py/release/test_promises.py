"""Files that earlier releases wrote still open, and the names that they offered still exist.

Each folder in stored/ is named for a release's commit, and must never change. It holds objects
saved by `save` (.pt) and by `pickle` (.pkl), and record.json, with that release's public names
and a summary of each file's values.
"""

import json
import pickle
import pkgutil
from pathlib import Path

import pytest

import gotensor

RECORDS = {
    folder: json.loads((folder / "record.json").read_text())
    for folder in sorted(Path(__file__).with_name("stored").iterdir())
}


def recorded(section):
    return [
        pytest.param(folder, key, id=f"{folder.name}-{key}")
        for folder, record in RECORDS.items()
        for key in record[section]
    ]


def summary(value):
    """A value in the record's form. Layers and transforms are also run, on a fixed input."""
    inputs = gotensor.arange(12.0).view(2, 2, 3)
    match value:
        case gotensor.Tensor():
            elements = value.detach().to_dense().tolist()
            return [str(part) for part in (value.dtype, value.layout, elements)]
        case gotensor.nn.Module():
            result = value(inputs)  # The record has the running statistics after this call.
            first = result[0] if isinstance(result, tuple) else result
            return [summary(value.state_dict()), round(first.sum().item(), 2)]
        case gotensor.optim.Optimizer():
            return [summary(value.state_dict()), inputs.sum().item()]
        case gotensor.Generator():
            return summary(gotensor.rand(2, generator=value))
        case gotensor.distributions.Distribution():
            return summary(value.mean)
        case dict():
            return [[str(key), summary(value[key])] for key in value]
        case list() | tuple() | gotensor.TypedStorage():
            return list(map(summary, value))
        case type():
            return value.__name__
    return summary(value(inputs)) if callable(value) else str(value)


@pytest.mark.parametrize(("folder", "name"), recorded("files"))
def test_a_stored_file_loads_to_its_recorded_values(folder, name):
    with (folder / name).open("rb") as file:
        if name.endswith(".pkl"):
            loaded = pickle.load(file)
        else:
            loaded = gotensor.load(file, weights_only=False)
    assert summary(loaded) == RECORDS[folder]["files"][name]


@pytest.mark.parametrize(("folder", "namespace"), recorded("names"))
def test_a_released_name_still_exists(folder, namespace):
    owner = pkgutil.resolve_name(namespace)
    assert [name for name in RECORDS[folder]["names"][namespace] if not hasattr(owner, name)] == []
