"""`convert_model.py REPOSITORY OUT.gguf` makes an 8-bit GGUF file of a SmolLM2 model.

llama.cpp's own converter needs PyTorch, which is larger than the model.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy the checkpoint's bfloat16)
from huggingface_hub import snapshot_download
from safetensors import safe_open

QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def describe_network(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer, checkpoint):
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(tokens, gguf.TokenType.NORMAL)
    kinds |= {added["id"]: gguf.TokenType.CONTROL for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in sorted(tokens)])
    writer.add_token_types([kinds[number] for number in sorted(tokens)])
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def pair_rotary_rows(weight, head_size):
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    half = head_size // 2
    order = [
        head + row + offset
        for head in range(0, len(weight), head_size)
        for row in range(half)
        for offset in (0, half)
    ]
    return weight[order]


def add_weights(writer, checkpoint, config):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    with safe_open(checkpoint / "model.safetensors", framework="numpy") as weights:
        for key in weights.keys():  # noqa: SIM118 (it is not a mapping)
            name = names.get_name(key.removesuffix(".weight")) + ".weight"
            weight = weights.get_tensor(key).astype("float32")
            if name.endswith(("attn_q.weight", "attn_k.weight")):
                weight = pair_rotary_rows(weight, head_size)
            if weight.ndim == 1:
                writer.add_tensor(name, weight)
            else:
                writer.add_tensor(name, gguf.quantize(weight, QUANTIZATION), raw_dtype=QUANTIZATION)


def convert(repository, destination):
    checkpoint = Path(snapshot_download(repository, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((checkpoint / "config.json").read_bytes())
    writer = gguf.GGUFWriter(destination, arch="llama")
    describe_network(writer, config)
    describe_tokenizer(writer, checkpoint)
    add_weights(writer, checkpoint, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
