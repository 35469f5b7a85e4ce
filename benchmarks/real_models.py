"""Times models of transformers, timm and torchvision, and prints JSON.

They import `torch`, so gotensor runs this file through its launcher. The weights are seeded random
ones, which cost the same as trained ones and need no download.
"""

import argparse
import io
import json
import os
from collections.abc import Callable
from typing import Any

import timm
import torch
import torchvision
import transformers

from measure import CLOCKS, best_time, sample_of

Step = Callable[[], Any]
SECONDS_FOR_EACH = 1

MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
SMOLLM2_135M = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}


def classifying(model: Any, batch: int) -> Step:
    images, model = torch.randn(batch, 3, 224, 224), model.eval()
    return torch.inference_mode()(lambda: model(images))


class Encoder(torch.nn.Module):
    """A BERT that takes and gives plain tensors, as ONNX needs."""

    def __init__(self, sizes: dict[str, int]) -> None:
        super().__init__()
        self.bert = transformers.BertModel(transformers.BertConfig(**sizes))

    def forward(self, tokens: Any, mask: Any) -> Any:
        return self.bert(input_ids=tokens, attention_mask=mask).last_hidden_state


def sentences(batch: int, length: int) -> tuple[Any, Any]:
    """Tokens and their mask. All sentences but the first are padded."""
    lengths = torch.linspace(length, length // 2, batch).long()
    return torch.randint(30000, (batch, length)), (torch.arange(length) < lengths[:, None]).long()


def encoding(
    sizes: dict[str, int], batch: int, length: int, on_onnx: bool = False, frozen: bool = False
) -> Step:
    model, inputs = Encoder(sizes).eval(), sentences(batch, length)
    if not on_onnx:
        is_ours = torch.__spec__.name == "gotensor"
        call = torch.trace(model, frozen=True) if frozen and is_ours else model
        return torch.inference_mode()(lambda: call(*inputs))
    import onnxruntime

    file, names, options = io.BytesIO(), ["tokens", "mask"], onnxruntime.SessionOptions()
    axes = {name: {0: "batch", 1: "length"} for name in names}
    torch.onnx.export(model, inputs, file, input_names=names, dynamic_axes=axes, dynamo=False)
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    feed = {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
    return lambda: session.run(None, feed)[0]


def decoding(dtype: Any) -> Step:
    """Eight tokens after a prompt of 32. They are given, so that rounding can't change the text."""
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**SMOLLM2_135M)).eval().to(dtype)
    prompt, tokens = torch.randint(49152, (1, 40)).split(32, 1)
    with torch.inference_mode():
        cache = model(prompt).past_key_values

    @torch.inference_mode()
    def step() -> Any:
        for token in tokens.split(1, 1):
            logits = model(token, past_key_values=cache).logits
        cache.crop(-tokens.shape[1])
        return logits

    return step


def tuning(model: Any, loss_of: Callable[[], Any]) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5)

    def step() -> Any:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss

    return step


def tuning_minilm() -> Step:
    model = transformers.BertForSequenceClassification(transformers.BertConfig(**MINILM))
    (tokens, mask), labels = sentences(8, 64), torch.randint(2, (8,))
    return tuning(model, lambda: model(tokens, mask, labels=labels).loss)


def tuning_resnet() -> Step:
    model = torchvision.models.resnet18(num_classes=10)
    images, labels = torch.randn(4, 3, 224, 224), torch.randint(10, (4,))
    return tuning(model, lambda: torch.nn.functional.cross_entropy(model(images), labels))


MAKERS: dict[str, Callable[..., Step]] = {
    "vit": lambda: classifying(timm.create_model("vit_small_patch16_224"), 4),
    "convnext": lambda: classifying(timm.create_model("convnext_tiny"), 4),
    "resnet": lambda: classifying(torchvision.models.resnet50(), 4),
    "mobilenet": lambda: classifying(timm.create_model("mobilenetv3_large_100"), 8),
    "bert": lambda: encoding({}, 4, 96),
    "minilm": lambda on_onnx=False: encoding(MINILM, 32, 48, on_onnx),
    "query": lambda on_onnx=False: encoding(MINILM, 1, 12, on_onnx),
    "frozen_query": lambda on_onnx=False: encoding(MINILM, 1, 12, on_onnx, frozen=True),
    "decode_float32": lambda: decoding(torch.float32),
    "decode_bfloat16": lambda: decoding(torch.bfloat16),
    "tune_minilm": tuning_minilm,
    "tune_resnet": tuning_resnet,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=MAKERS)
    parser.add_argument("--onnx", action="store_true", help="export them to ONNX Runtime")
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    args, found = parser.parse_args(), []
    for name in args.models:
        torch.manual_seed(0)
        step = MAKERS[name](on_onnx=True) if args.onnx else MAKERS[name]()
        result = sample_of(step())
        seconds = best_time(step, SECONDS_FOR_EACH, CLOCKS[args.clock])
        found.append({"seconds": seconds, "result": result})
    print(json.dumps(found))


if __name__ == "__main__":
    main()
