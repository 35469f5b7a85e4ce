"""Continues a text with a pretrained GPT-2, which it downloads from Hugging Face.

This is an ordinary PyTorch program. It runs unchanged under both:

    pip install huggingface_hub safetensors "tokenizers>=1"
    python examples/gpt2.py "The meaning of life is"
    python -m gotensor examples/gpt2.py "The meaning of life is"
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.nn as nn
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import CompiledTokenizer, Tokenizer

# One layer's keys and values for the tokens so far.
Cache = tuple[torch.Tensor, torch.Tensor]


class Dense(nn.Module):
    """A linear layer with its weight as GPT-2's files hold it: a row for each input."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.empty(outputs))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x @ self.weight + self.bias


class Block(nn.Module):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        width, self.heads = config.n_embd, config.n_head
        self.ln_1 = nn.LayerNorm(width, config.layer_norm_epsilon)
        self.attn = nn.ModuleDict(
            {"c_attn": Dense(width, 3 * width), "c_proj": Dense(width, width)}
        )
        self.ln_2 = nn.LayerNorm(width, config.layer_norm_epsilon)
        self.mlp = nn.ModuleDict(
            {"c_fc": Dense(width, 4 * width), "c_proj": Dense(4 * width, width)}
        )

    def forward(self, x: torch.Tensor, cache: Cache | None) -> tuple[torch.Tensor, Cache]:
        projected = self.attn.c_attn(self.ln_1(x)).unflatten(2, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        if cache is not None:
            key, value = torch.cat([cache[0], key], 2), torch.cat([cache[1], value], 2)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=cache is None)
        x = x + self.attn.c_proj(attended.transpose(1, 2).flatten(2))
        x = x + self.mlp.c_proj(F.gelu(self.mlp.c_fc(self.ln_2(x)), approximate="tanh"))
        return x, (key, value)


class GPT2(nn.Module):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.config = config
        self.wte = nn.Embedding.from_pretrained(torch.empty(config.vocab_size, config.n_embd))
        self.wpe = nn.Embedding.from_pretrained(torch.empty(config.n_positions, config.n_embd))
        self.h = nn.ModuleList(Block(config) for _ in range(config.n_layer))
        self.ln_f = nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)

    def forward(
        self, tokens: torch.Tensor, caches: list[Cache] | None = None
    ) -> tuple[torch.Tensor, list[Cache]]:
        """Returns logits and caches, for a whole text or for the one token that follows caches."""
        start = caches[0][0].size(2) if caches else 0
        x = self.wte(tokens) + self.wpe.weight[start : start + tokens.size(1)]
        grown = []
        for layer, block in enumerate(self.h):
            x, cache = block(x, caches[layer] if caches else None)
            grown.append(cache)
        return F.linear(self.ln_f(x), self.wte.weight), grown


def load(name: str) -> tuple[GPT2, CompiledTokenizer]:
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
    model = GPT2(SimpleNamespace(**config))
    saved = load_file(hf_hub_download(name, "model.safetensors"))
    weights = {key.removeprefix("transformer."): tensor for key, tensor in saved.items()}
    # The file also holds each layer's causal mask, which isn't needed.
    model.load_state_dict({key: weights[key] for key in model.state_dict()}, assign=True)
    return model.eval(), Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).compile()


@torch.no_grad()
def generate(model: GPT2, prompt: list[int], count: int, temperature: float = 0) -> Iterator[int]:
    tokens, caches = torch.tensor([prompt], device=model.wte.weight.device), None
    for _ in range(count):
        logits, caches = model(tokens, caches)
        if temperature:
            tokens = torch.multinomial(F.softmax(logits[:, -1] / temperature, dim=1), 1)
        else:
            tokens = logits[:, -1].argmax(1, keepdim=True)
        if tokens.item() == model.config.eos_token_id:
            return
        yield tokens.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="The meaning of life is")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="any GPT-2, by name")
    parser.add_argument("--tokens", type=int, default=30, help="the most tokens to add")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-cuda", action="store_true", help="stay on the CPU")
    args = parser.parse_args()
    if args.temperature < 0:
        parser.error("--temperature must be 0 or more")

    model, tokenizer = load(args.model)
    prompt = tokenizer.encode(args.prompt).ids or [model.config.bos_token_id]
    if len(prompt) + args.tokens > model.config.n_positions:
        parser.error(f"the prompt and --tokens exceed {model.config.n_positions} tokens together")
    if torch.cuda.is_available() and not args.no_cuda:
        model.cuda()
    torch.manual_seed(args.seed)
    print(tokenizer.decode([*prompt, *generate(model, prompt, args.tokens, args.temperature)]))


if __name__ == "__main__":
    main()
