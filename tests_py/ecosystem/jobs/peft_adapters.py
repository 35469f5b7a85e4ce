"""peft: trains several kinds of adapter on a tiny model, saves and loads them, and merges one."""

import json

import peft
import torch
from transformers import GPT2Config, GPT2LMHeadModel


def base():
    torch.manual_seed(0)
    return GPT2LMHeadModel(GPT2Config(vocab_size=50, n_embd=32, n_layer=2, n_head=2))


task = {"task_type": "CAUSAL_LM"}
figures = {}
for name, config in {
    "lora": peft.LoraConfig(r=4, lora_dropout=0.1, fan_in_fan_out=True, **task),
    "dora": peft.LoraConfig(r=4, use_dora=True, fan_in_fan_out=True, **task),
    "ia3": peft.IA3Config(fan_in_fan_out=True, **task),
    "prefix": peft.PrefixTuningConfig(num_virtual_tokens=3, **task),
    "prompt": peft.PromptEncoderConfig(num_virtual_tokens=3, encoder_hidden_size=8, **task),
}.items():
    model = peft.get_peft_model(base(), config).train()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 0.02)
    tokens, figures[name] = torch.randint(50, (3, 8)), []
    for _ in range(3):
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        figures[name].append(loss.item())
    model.save_pretrained(name)
    loaded = peft.PeftModel.from_pretrained(base(), name, low_cpu_mem_usage=name == "lora")
    if name == "lora":
        loaded = loaded.merge_and_unload()
    figures[name].append(loaded.eval()(input_ids=tokens, labels=tokens).loss.item())
print(json.dumps(figures))
