"""Compiling with XLA, so that another process can find the result in XLA's cache on disk.

That cache goes by the names of a graph's functions. TensorFlow numbers them in the order in which
a process traces them, so we name them after what they compute.
"""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from skm._backend import tf

NUMBERED = re.compile(r"(cond_|body_|grad_|true_|false_|CustomGradient-|__inference\w*_)\d+")

_libraries: dict[str, Any] = {}  # TensorFlow refuses a second function of the same name


def compiled(function: Callable[..., Any]) -> Any:
    """`tf.function(function, jit_compile=True)`, for tensors."""
    with_xla = tf.function(function, jit_compile=True, autograph=False)
    return tf.function(partial(_call_renamed, with_xla), autograph=False)


def _call_renamed(function: Any, *arguments: Any) -> Any:
    traced = tf.function(partial(function), autograph=False).get_concrete_function(*arguments)
    tensors = [*filter(tf.is_tensor, tf.nest.flatten(arguments)), *traced.captured_inputs]
    inputs = {place.name: tensor for place, tensor in zip(traced.inputs, tensors, strict=True)}
    graph = _renamed(traced.graph.as_graph_def())
    with tf.init_scope():  # or the runtime would not know the functions by their new names
        tf.graph_util.import_graph_def(type(graph)(library=graph.library))
    outputs = tf.graph_util.import_graph_def(graph, inputs, [x.name for x in traced.outputs])
    return tf.nest.pack_sequence_as(traced.structured_outputs, outputs)


def _renamed(graph: Any) -> Any:
    functions = sorted(graph.library.function, key=_order_of_tracing)
    digest = hashlib.sha256(NUMBERED.sub(r"\1", str(functions)).encode()).hexdigest()
    names = {f.signature.name: f"skm_{digest[:32]}_{place}" for place, f in enumerate(functions)}
    for node in [*graph.node, *(node for function in functions for node in function.node_def)]:
        for attribute in node.attr.values():
            if attribute.func.name in names:
                attribute.func.name = names[attribute.func.name]
    for function in functions:
        function.signature.name = names[function.signature.name]
    graph.library.CopyFrom(_libraries.setdefault(digest, graph.library))
    return graph


def _order_of_tracing(function: Any) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", function.signature.name)]
