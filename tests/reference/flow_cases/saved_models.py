"""SavedModels of TensorFlow 1 and 2, and of Keras 2 and 3."""

import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from flow_cases import storing
from flow_cases.control_flow import ROWS, TOKENS, masked
from flow_cases.storing import Arrays, Store, normal, v1


def saved_session(path: Path) -> None:
    """Reference, resource and partitioned variables, two signatures and two tagged graphs."""
    shutil.rmtree(path, ignore_errors=True)
    inputs = {**ROWS, "ids": np.array([4, 0, 3, 3], np.int32)}
    with storing.graph_session(functional=False) as session:
        x, ids = storing.placeholders(inputs)
        kernel = v1.get_variable("dense/kernel", initializer=normal(3, 2), use_resource=False)
        offset = v1.get_variable("offset", initializer=normal(2), trainable=False)
        table = v1.get_variable("table", [5, 2], partitioner=v1.fixed_size_partitioner(2))
        calls = v1.get_variable("calls", initializer=40, trainable=False, use_resource=False)
        scores = x @ kernel + offset + tf.gather(table, ids)
        describe = v1.saved_model.predict_signature_def
        signatures = {
            "serving_default": describe({"x": x, "ids": ids}, {"scores": scores}),
            "count": describe({"x": x}, {"calls": v1.assign_add(calls, tf.shape(x)[0])}),
        }
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(
            session, ["train"], {"count": signatures["count"]}, strip_default_attrs=True
        )
        builder.add_meta_graph(["serve"], signatures, strip_default_attrs=True)
        builder.save()
        feeds = {f"{name}:0": array for name, array in inputs.items()}
        storing.write_arrays(
            path,
            inputs=inputs,
            outputs=session.run({"scores": scores}, feeds),
            gradients=session.run(storing.graph_gradients(scores), feeds),
        )


def saved_module(path: Path) -> None:
    """Handles that pass through calls, loops and branches, where variables are also assigned."""
    module = tf.Module()
    module.w = tf.Variable(normal(3, 3) / 2, name="w")
    module.total = tf.Variable(tf.ones([3]), trainable=False, name="total")

    @tf.function(autograph=False)
    def layer(h: Any) -> Any:
        return tf.tanh(h @ module.w)

    def serve(x: Any) -> Arrays:
        def step(i: Any, h: Any) -> tuple[Any, Any]:
            return i + 1, tf.cond(i > 0, lambda: layer(h), lambda: h + module.total)

        return {"y": layer(tf.while_loop(lambda i, _: i < 3, step, (0, x))[1])}

    def accumulate(x: Any) -> Arrays:
        def step(i: Any) -> tuple[Any]:
            tf.cond(i > 0, lambda: module.total.assign_add(x[i]), lambda: module.total.assign(x[0]))
            return (i + 1,)

        before = module.total.read_value()
        tf.while_loop(lambda i: i < tf.shape(x)[0], step, (0,))
        module.total.scatter_sub(tf.IndexedSlices([100.0], [2]))
        return {"before": before, "after": module.total.read_value()}

    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(*storing.specs(ROWS))
        for name, function in {"serving_default": serve, "accumulate": accumulate}.items()
    }
    tf.saved_model.save(module, str(path), signatures)
    storing.store_signature_results(path, ROWS, signatures["serving_default"])


def normalized_network(library: Any) -> Any:
    library.utils.set_random_seed(0)
    layers = library.layers
    x = library.Input((3,), name="x")
    normalization = layers.BatchNormalization(name="norm")
    hidden = normalization(layers.Dense(4, name="dense")(x))
    normalization.set_weights(list(np.abs(normal(4, 4))))
    return library.Model(x, layers.Dense(2, "tanh", name="head")(hidden))


def saved_keras2(path: Path) -> None:
    normalized_network(tf_keras).save(str(path))
    storing.store_signature_results(path, ROWS)


def saved_keras3(path: Path) -> None:
    model = masked(keras, "GRU", return_sequences=True)
    signature = [tf.TensorSpec([None, None], tf.int32, "tokens")]
    model.export(str(path), input_signature=signature, verbose=False)
    storing.store_signature_results(path, TOKENS)


def saved_lookups(path: Path) -> None:
    """Tables of numbers and of words, which an initializer fills, and one that a branch reads."""
    layers = keras.layers
    module = tf.Module()
    module.numbers = layers.IntegerLookup(vocabulary=[1, 3, 4], num_oov_indices=2).lookup_table
    words = layers.StringLookup(vocabulary=["3", "-7"], mask_token="0", num_oov_indices=2)
    names = layers.StringLookup(vocabulary=["one", "two"], invert=True)
    hashing = layers.Hashing(1000)
    module.tables = [words.lookup_table, names.lookup_table]

    def serve(ids: Any) -> Arrays:
        return {
            "numbers": tf.cond(ids[0, 0] > 0, lambda: module.numbers.lookup(ids), lambda: ids),
            "words": words(tf.as_string(ids)),
            "names": hashing(names(ids)),
            "size": module.numbers.size(),
        }

    inputs = {"ids": np.array([[3, 0, -7], [1, 2, 4]], np.int64)}
    function = tf.function(serve, autograph=False)
    signature = function.get_concrete_function(*storing.specs(inputs))
    tf.saved_model.save(module, str(path), signature)
    storing.write_arrays(path, inputs=inputs, outputs=signature(tf.constant(inputs["ids"])))
    storing.keep_what_is_read(path)


def saved_generator(path: Path) -> None:
    """Three draws from a generator, whose counter passes 2^64 after the first."""
    module = tf.Module()
    module.generator = tf.random.Generator.from_state([-1000, 5, 42], "philox")

    def serve(x: Any) -> Arrays:
        return {
            "first": x + module.generator.normal(tf.shape(x)),
            "second": module.generator.uniform([5], 0, 100, tf.int32),
            "third": module.generator.uniform([2]),
            "state": module.generator.state.read_value(),
        }

    signature = tf.function(serve, autograph=False).get_concrete_function(*storing.specs(ROWS))
    tf.saved_model.save(module, str(path), signature)
    storing.write_arrays(path, inputs=ROWS, outputs=signature(tf.constant(ROWS["x"])))
    storing.keep_what_is_read(path)


MODELS: dict[str, Store] = {
    "saved_lookups": saved_lookups,
    "saved_generator": saved_generator,
    "saved_session": saved_session,
    "saved_module": saved_module,
    "saved_keras2": saved_keras2,
    "saved_keras3_masked_gru": saved_keras3,
    "keras2_plain_batch_norm": storing.frozen_function(
        lambda: normalized_network(tf_keras), ROWS, lower=True
    ),
    "keras3_plain_batch_norm": storing.frozen_function(
        lambda: normalized_network(keras), ROWS, lower=True
    ),
}
