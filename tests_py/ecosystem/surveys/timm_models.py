"""The output of a small seeded model of each of timm's families.

Prints a JSON object with each family's figures, or its error. The arguments choose families.
"""

import json
import re
import sys
import warnings

import timm
import torch

# Parts of models' names, from the smallest kind up. Then the numbers in a name decide.
SMALL = [
    "test",
    "zepto",
    "atto",
    "femto",
    "pico",
    "nano",
    "xxs",
    "xs",
    "tiny",
    "mini",
    "lite",
    "small",
    "_t",
    "_s",
    "b0",
    "base",
]


def smallest(family):
    def rank(name):
        kind = next((at for at, part in enumerate(SMALL) if part in name), len(SMALL))
        return kind, [int(number) for number in re.findall(r"\d+", name)], name

    return min(timm.list_models(module=family), key=rank)


def figures(family):
    torch.manual_seed(0)
    model = timm.create_model(smallest(family)).eval()
    size = timm.data.resolve_model_data_config(model)["input_size"]
    with torch.no_grad():
        output = model(torch.randn(1, *size)).flatten().double()
    # Untrained models' outputs have every scale, so the elements are compared as a direction.
    return [output.norm().log1p().item(), *(output / output.norm().clamp_min(1e-30))[:4].tolist()]


def outcome(family):
    try:
        return figures(family)
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:300]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({family: outcome(family) for family in sys.argv[1:] or timm.list_modules()}))
