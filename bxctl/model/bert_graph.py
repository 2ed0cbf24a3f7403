"""Turns a BERT encoder's safetensors into an int8 ONNX graph, so that running it needs no torch.

The graph takes one text at a time, `input_ids` of shape (1, length), so it needs no padding mask.
"""

from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

# Seven bits: with eight, the products overflow on x86 processors that lack VNNI.
WEIGHT_RANGE = 63


class Config(Struct):
    """Holds what is needed of a model's config.json."""

    model_type: str = ""
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"
    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-12

    @property
    def is_plain_bert(self) -> bool:
        design = self.model_type, self.hidden_act, self.position_embedding_type
        return design == ("bert", "gelu", "absolute")


def convert(weights: Path, config: Config) -> bytes:
    graph = _Graph(load_file(weights), config)
    states = graph.embeddings()
    for layer in range(config.num_hidden_layers):
        states = graph.layer(states, f"encoder.layer.{layer}")
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "length"])]
    outputs = [helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "length", config.hidden_size])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self, weights: dict[str, Any], config: Config) -> None:
        self.weights = {name.removeprefix("bert."): value for name, value in weights.items()}
        self.config = config
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def embeddings(self) -> str:
        table, scales = _quantized(self.weight("embeddings.word_embeddings.weight"), axis=1, reach=127)
        rows = self.node("Cast", self.node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self.node("Mul", rows, self.node("Gather", scales, "input_ids"))
        places = self.weight("embeddings.position_embeddings.weight")
        places = places + self.weight("embeddings.token_type_embeddings.weight")[0]
        used = self.node("Slice", places, np.zeros(1, np.int64), self.node("Shape", "input_ids", start=1))
        return self.normalized_sum(words, used, "embeddings")

    def layer(self, states: str, name: str) -> str:
        heads = [self.dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self.node(
            "MultiHeadAttention", *heads, domain="com.microsoft", num_heads=self.config.num_attention_heads
        )
        attended = self.dense(attended, f"{name}.attention.output.dense")
        states = self.normalized_sum(attended, states, f"{name}.attention.output")
        wide = self.node("Gelu", self.dense(states, f"{name}.intermediate.dense"))
        return self.normalized_sum(self.dense(wide, f"{name}.output.dense"), states, f"{name}.output")

    def dense(self, states: str, name: str) -> str:
        matrix, scales = _quantized(self.weight(f"{name}.weight").T, axis=0, reach=WEIGHT_RANGE)
        bias = self.weight(f"{name}.bias")
        return self.node("DynamicQuantizeMatMul", states, matrix, scales[0], "", bias, domain="com.microsoft")

    def normalized_sum(self, first: str, second: str, name: str) -> str:
        scale, bias = (self.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total = self.node("Add", first, second)
        return self.node("LayerNormalization", total, scale, bias, epsilon=self.config.layer_norm_eps)

    def weight(self, name: str) -> Any:
        return self.weights[name].astype(np.float32)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and name its output. An input is another node's name, or an array."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(value, name := f"constant{len(self.constants)}"))
        return name


def _quantized(matrix: Any, axis: int, reach: int) -> tuple[Any, Any]:
    scales = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-9) / np.float32(reach)
    return np.round(matrix / scales).astype(np.int8), scales
