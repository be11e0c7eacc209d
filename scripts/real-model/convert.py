"""Downloads a SmolLM2 model from Hugging Face and writes it as a GGUF file for llama.cpp.

Usage: python convert.py HuggingFaceTB/SmolLM2-1.7B-Instruct model.gguf
Needs: pip install gguf huggingface_hub ml_dtypes safetensors
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy the type of the weights)
from huggingface_hub import hf_hub_download
from safetensors import safe_open

repository, target = sys.argv[1:]
config, tokenizer = (
    json.loads(Path(hf_hub_download(repository, name)).read_text())
    for name in ("config.json", "tokenizer.json")
)
width = config["hidden_size"] // config["num_attention_heads"]

out = gguf.GGUFWriter(target, "llama", use_temp_file=True)
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_block_count(config["num_hidden_layers"])
out.add_head_count(config["num_attention_heads"])
out.add_head_count_kv(config["num_key_value_heads"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
with safe_open(hf_hub_download(repository, "model.safetensors"), "numpy") as weights:
    for name in weights.keys():
        tensor = weights.get_tensor(name).astype("float32")
        if ".q_proj." in name or ".k_proj." in name:
            # llama.cpp rotates neighbouring rows of a head; Transformers pairs its two halves.
            halves = tensor.reshape(-1, 2, width // 2, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        out.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
