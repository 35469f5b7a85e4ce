"""The loss and the gradient's norm of a tiny model of each of transformers' causal families.

Prints a JSON object with each family's figures, or its error. The arguments choose families.
"""

import json
import sys
import warnings

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

MOST_PARAMETERS = 40e6
SIZES = {
    128: "vocab_size vocab_size_per_layer_input max_position_embeddings n_positions",
    64: """hidden_size d_model n_embd emb_dim embedding_size embedding_dim word_embed_proj_dim
        attention_hidden_size lru_width input_embedding_size output_embedding_size""",
    32: """intermediate_size ffn_dim decoder_ffn_dim encoder_ffn_dim d_ff d_inner dff n_inner
        ffn_hidden_size moe_intermediate_size shared_expert_intermediate_size intermediate_size_mlp
        shared_intermediate_size dense_intermediate_size expert_ffn_hidden_size kv_lora_rank
        q_lora_rank feed_forward_size mamba_d_ssm""",
    16: """head_dim d_head kv_channels v_head_dim global_head_dim qk_head_dim linear_key_head_dim
        linear_value_head_dim hidden_size_per_layer_input mamba_d_state ssm_state_size state_size
        mamba_chunk_size chunk_size index_head_dim""",
    8: "qk_rope_head_dim qk_nope_head_dim rotary_dim",
    4: """num_attention_heads n_head n_heads num_heads attention_heads decoder_attention_heads
        encoder_attention_heads num_key_value_heads num_kv_heads num_experts num_local_experts
        n_routed_experts moe_num_experts linear_num_key_heads linear_num_value_heads index_n_heads
        num_hidden_layers n_layer n_layers num_layers decoder_layers encoder_layers""",
    2: "num_experts_per_tok moe_topk moe_k",
    1: "n_group topk_group first_k_dense_replace n_groups mamba_n_groups",
    0: "num_kv_shared_layers",
}
SIZE_OF = {name: size for size, names in SIZES.items() for name in names.split()}
# Settings that must keep a relation with those.
_LATENT = {"head_dim": 8}
_HEADS = {"head_dim": 16, "num_key_value_heads": 4}
_EXPERTS = {"n_routed_experts": 4, "n_shared_experts": 1, "num_experts_per_tok": 2}
FURTHER = {
    **dict.fromkeys(["axk1", "deepseek_v3", "longcat_flash", "youtu"], _LATENT),
    **dict.fromkeys(["hunyuan_v1_dense", "hunyuan_v1_moe", "ministral", "nemotron"], _HEADS),
    "deepseek_v2": _EXPERTS | _LATENT,
    "dots1": _EXPERTS,
    "falcon_h1": {"mamba_n_heads": 4, "mamba_d_head": 8},
    "kimi_linear": {"num_experts_per_token": 2},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2},
    "mamba2": {"num_heads": 8},
    # Its dropout seeds itself from the system.
    "reformer": {"is_decoder": True, "axial_pos_embds": False, "attn_layers": ["local"] * 2}
    | dict.fromkeys(["hidden_dropout_prob", "local_attention_probs_dropout_prob"], 0.0),
    "xmod": {"default_language": "en_XX"},
    "zaya": {"num_experts_per_tok": 1},
}


def shrunk(config, further):
    """The settings of a config, with the sizes of a tiny model."""
    settings = {}
    layers = getattr(config, "num_hidden_layers", None)
    for name, value in vars(config).items():
        if isinstance(value, PreTrainedConfig):
            settings[name] = type(value)(**shrunk(value, {}))
        elif name in SIZE_OF and type(value) is int:
            settings[name] = SIZE_OF[name]
        elif name.endswith(("token_id", "token_index")) and type(value) is int:
            settings[name] = min(value, 127)
        elif type(value) is list and len(value) == layers:
            settings[name] = value[:2] + value[-2:]
    return settings | further


def tiny_config(family):
    default = AutoConfig.for_model(family)
    return type(default)(**shrunk(default, FURTHER.get(family, {})))


def figures(family):
    with torch.device("meta"):
        size = AutoModelForCausalLM.from_config(tiny_config(family)).num_parameters()
    if size > MOST_PARAMETERS:
        raise ValueError(f"the model still has {size} parameters")
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(tiny_config(family)).train()
    tokens = torch.randint(3, 100, (2, 12))
    loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
    loss.backward()
    norms = [p.grad.float().norm() for p in model.parameters() if p.grad is not None]
    return [loss.item(), torch.stack(norms).norm().item()]


def outcome(family):
    try:
        return figures(family)
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:300]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    families = sys.argv[1:] or MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    print(json.dumps({family: outcome(family) for family in families}))
