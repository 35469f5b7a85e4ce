"""Trainer on a tiny language model: checkpointed gradients, resuming, saving and generating."""

import json

import torch
from transformers import (
    AutoModelForCausalLM,
    LlamaConfig,
    Trainer,
    TrainingArguments,
    set_seed,
)

set_seed(0)
config = LlamaConfig(
    vocab_size=40, hidden_size=32, intermediate_size=48, num_hidden_layers=2, num_attention_heads=4
)
rows = [{"input_ids": row, "labels": row} for row in torch.randint(3, 40, (24, 10))]
figures = {}


def trainer(**options):
    settings = {"max_steps": 4, "per_device_train_batch_size": 3, "learning_rate": 1e-2}
    arguments = TrainingArguments(
        "run", logging_steps=1, save_steps=2, use_cpu=True, disable_tqdm=True, **settings, **options
    )
    model = AutoModelForCausalLM.from_config(config)
    return Trainer(model, arguments, train_dataset=rows, eval_dataset=rows[:6])


options = {"gradient_accumulation_steps": 2, "gradient_checkpointing": True, "warmup_steps": 1}
first = trainer(**options, dataloader_num_workers=1, label_smoothing_factor=0.1)
first.train()
figures["losses"] = [entry["loss"] for entry in first.state.log_history if "loss" in entry]
resumed = trainer(**options, label_smoothing_factor=0.1)
resumed.train(resume_from_checkpoint="run/checkpoint-2")
figures["resumed"] = [resumed.evaluate()["eval_loss"], first.evaluate()["eval_loss"]]
figures["adafactor"] = [trainer(optim="adafactor", neftune_noise_alpha=1).train().training_loss]

resumed.model.save_pretrained("model", max_shard_size="20KB")
model = AutoModelForCausalLM.from_pretrained("model")
prompt = rows[0]["input_ids"][None, :4]
for name, decoding in {
    "greedy": {},
    "static cache": {"cache_implementation": "static"},
    "beams": {"num_beams": 3, "num_return_sequences": 2, "no_repeat_ngram_size": 2},
    "sampled": {"do_sample": True, "top_k": 10, "top_p": 0.9, "min_p": 0.05, "typical_p": 0.9},
    "assisted": {"assistant_model": first.model.eval()},
    "looked up": {"prompt_lookup_num_tokens": 2},
}.items():
    figures[name] = (
        model.generate(prompt, max_new_tokens=6, use_cache=True, **decoding).flatten().tolist()
    )
print(json.dumps(figures))
