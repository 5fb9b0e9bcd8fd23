"""Writes a model's files."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

v1 = tf.compat.v1
Arrays = dict[str, Any]
Store = Callable[[Path], None]


def normal(*shape: int) -> Any:
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def write_arrays(path: Path, **kinds: Arrays) -> None:
    for kind, arrays in kinds.items():
        if arrays:
            dense: Arrays = {name: np.asarray(array) for name, array in arrays.items()}
            np.savez_compressed(f"{path}.{kind}.npz", **dense)


def write_graph(path: Path, graph_def: Any) -> None:
    path.with_suffix(".pb").write_bytes(graph_def.SerializeToString(deterministic=True))


def keep_what_is_read(folder: Path) -> None:
    """Removes the parts of a SavedModel that only Python's loaders use."""
    for name in ("keras_metadata.pb", "fingerprint.pb"):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / "assets", ignore_errors=True)


def placeholders(inputs: Arrays) -> list[Any]:
    """One for each array, with an open first axis."""
    return [
        v1.placeholder(array.dtype, [None, *array.shape[1:]] if array.shape else [], name)
        for name, array in inputs.items()
    ]


@contextmanager
def graph_session(functional: bool) -> Iterator[Any]:
    """A session of a new graph, whose control flow is While and If, or else Switch and Merge."""
    (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            v1.set_random_seed(0)
            yield session
    finally:
        v1.enable_control_flow_v2()


def graph_gradients(output: Any) -> Arrays:
    variables = v1.trainable_variables()
    slopes = tf.gradients(tf.reduce_sum(tf.square(output)), variables) if variables else []
    return {v.op.name: tf.convert_to_tensor(g) for v, g in zip(variables, slopes, strict=True)}


def frozen_session(build: Callable[..., Arrays], inputs: Arrays, functional: bool = False) -> Store:
    """A graph as TensorFlow 1 freezes it. `build` maps placeholders to outputs by name."""

    def store(path: Path) -> None:
        with graph_session(functional) as session:
            results = build(*placeholders(inputs))
            outputs = {f"{name}:0": tf.identity(y, name) for name, y in sorted(results.items())}
            # Before the gradients, which add outputs to a While.
            graph_def = session.graph.as_graph_def()
            slopes = graph_gradients(outputs[min(outputs)])
            session.run(v1.global_variables_initializer())
            frozen = v1.graph_util.convert_variables_to_constants(session, graph_def, [*results])
            write_graph(path, frozen)
            feeds = {f"{name}:0": array for name, array in inputs.items()}
            write_arrays(path, inputs=feeds, outputs=session.run(outputs, feeds))
            write_arrays(path, gradients=session.run(slopes, feeds))

    return store


def specs(inputs: Arrays) -> list[Any]:
    return [
        tf.TensorSpec([None, *array.shape[1:]] if array.shape else [], array.dtype, name)
        for name, array in inputs.items()
    ]


def frozen_function(make: Callable[[], Any], inputs: Arrays, lower: bool) -> Store:
    """The function that `make` gives as TensorFlow 2 freezes it, in frames if it is to `lower`."""

    def store(path: Path) -> None:
        call = make()
        traced = tf.function(lambda *arguments: call(*arguments), autograph=False)
        frozen = convert_variables_to_constants_v2(
            traced.get_concrete_function(*specs(inputs)), lower_control_flow=lower
        )
        write_graph(path, frozen.graph.as_graph_def())
        results = tf.nest.flatten(call(*map(tf.constant, inputs.values())))
        write_arrays(
            path,
            inputs={f"{name}:0": array for name, array in inputs.items()},
            outputs={y.name: result for y, result in zip(frozen.outputs, results, strict=True)},
        )

    return store


def store_signature_results(path: Path, inputs: Arrays, signature: Any = None) -> None:
    """What a signature gives; by default, the default one of the SavedModel at `path`."""
    loaded = tf.saved_model.load(str(path))
    signature = signature or loaded.signatures["serving_default"]
    with tf.GradientTape() as tape:
        outputs = signature(**{name: tf.constant(array) for name, array in inputs.items()})
        loss = tf.reduce_sum(tf.square(outputs[min(outputs)]))
    write_arrays(path, inputs=inputs, outputs=outputs)
    trained = {v.name.removesuffix(":0"): v for v in signature.variables if v.trainable}
    slopes = tape.gradient(loss, trained)
    write_arrays(path, gradients={name: tf.convert_to_tensor(g) for name, g in slopes.items()})
    keep_what_is_read(path)
