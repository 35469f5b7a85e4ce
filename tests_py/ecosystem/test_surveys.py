"""Nearly all of a library's model families give PyTorch's figures, as tiny seeded models."""

from pathlib import Path

import pytest

SURVEYS = Path(__file__).with_name("surveys")


def agreement(on_both, survey, *families):
    """How many families PyTorch ran, and those of them that gotensor got wrong."""
    theirs, ours = on_both(SURVEYS / f"{survey}.py", *families)
    ran = {name: figures for name, figures in theirs.items() if isinstance(figures, list)}
    wrong = {
        name: f"{ours[name]}, where PyTorch gives {figures}"
        for name, figures in ran.items()
        if ours[name] != pytest.approx(figures, rel=1e-3, abs=1e-5)
    }
    print(f"\n{survey}: {len(ran) - len(wrong)} of {len(ran)} families agree")
    print(f"PyTorch can't run {len(theirs) - len(ran)} more: {sorted(theirs.keys() - ran.keys())}")
    print(*(f"  {name}: {why}" for name, why in wrong.items()), sep="\n")
    return len(ran), wrong


@pytest.mark.parametrize(("survey", "fewest"), [("causal_models", 140), ("timm_models", 90)])
def test_the_families_agree(survey, fewest, on_both, capsys):
    with capsys.disabled():
        count, wrong = agreement(on_both, survey)
    assert count >= fewest
    assert len(wrong) <= 0.02 * count


@pytest.mark.quick
@pytest.mark.parametrize(
    ("survey", "families"),
    [
        ("causal_models", "gpt2 llama mixtral mamba gemma3_text bloom"),
        ("timm_models", "resnet vision_transformer convnext efficientnet swin_transformer"),
    ],
)
def test_the_commonest_families_agree(survey, families, on_both):
    assert agreement(on_both, survey, *families.split()) == (len(families.split()), {})
