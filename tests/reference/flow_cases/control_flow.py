"""Frozen graphs with branches and loops, of both kinds."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from flow_cases.storing import Arrays, Store, frozen_function, frozen_session, normal, v1


def weight(name: str, *shape: int) -> Any:
    return v1.get_variable(name, initializer=normal(*shape) / 2, use_resource=False)


def nested(x: Any, steps: Any, w: Any) -> Arrays:
    """A loop in a branch in a loop, and a branch in that. Each branch is taken in some step."""

    def inner(j: Any, h: Any) -> tuple[Any, Any]:
        return j + 1, tf.cond(j > 0, lambda: tf.tanh(h @ w), lambda: h + x)

    def outer(i: Any, h: Any) -> tuple[Any, Any]:
        def repeat() -> Any:
            return tf.while_loop(lambda j, _: j <= i, inner, (0, h))[1]

        def once() -> Any:
            return tf.cond(i > 1, lambda: h * 0.5, lambda: tf.sin(h @ w))

        return i + 1, tf.cond(tf.equal(i % 2, 0), repeat, once)

    count, last = tf.while_loop(lambda i, _: i < steps, outer, (0, x))
    return {"last": last, "taken": count}


def over_an_axis(x: Any, w: Any) -> Arrays:
    mapped = tf.map_fn(lambda row: tf.tanh(tf.linalg.matvec(w, row)), x)
    return {
        "scanned": tf.scan(lambda total, row: total * 0.5 + row, mapped, reverse=True),
        "total": tf.foldl(lambda total, row: total * row, mapped),
    }


def growing(x: Any) -> Arrays:
    """Loop variables whose shapes change, and arrays that grow or hold unequal elements."""

    def step(i: Any, rows: Any, pieces: Any) -> tuple[Any, Any, Any]:
        rows = tf.concat([rows, tf.reduce_sum(x, 0, keepdims=True) * tf.cast(i, x.dtype)], 0)
        return i + 1, rows, pieces.write(i, rows)

    pieces = tf.TensorArray(x.dtype, 0, dynamic_size=True, infer_shape=False)
    _, rows, pieces = tf.while_loop(
        lambda i, *_: i < 3,
        step,
        (0, tf.ones([1, 3]), pieces),
        (tf.TensorShape([]), tf.TensorShape([None, 3]), tf.TensorShape(None)),
    )
    gaps = tf.TensorArray(x.dtype, 4, clear_after_read=False).scatter(
        [3, 1], tf.stack([x[0], -x[1]])
    )
    halves = tf.TensorArray(x.dtype, 2, infer_shape=False).split(rows, [1, 3])
    return {
        "rows": rows,
        "pieces": pieces.concat(),
        "count": pieces.size(),
        "gaps": gaps.stack(),
        "gathered": gaps.gather([1, 3]),
        "half": halves.read(1),
    }


def cases(x: Any) -> Arrays:
    """A choice among three, by an index that is also out of range, under an assertion."""
    branches = [lambda: x + 1, lambda: x * x, lambda: -x]

    def choose(index: Any) -> Any:
        with tf.control_dependencies([v1.assert_less(index, 10, data=[index])]):
            return tf.switch_case(index, branches)

    return {"chosen": tf.map_fn(choose, tf.constant([1, 0, 2, 7, -1]), fn_output_signature=x.dtype)}


def bidirectional(x: Any, lengths: Any) -> Arrays:
    cells = v1.nn.rnn_cell
    outputs, (forward, backward) = v1.nn.bidirectional_dynamic_rnn(
        cells.LSTMCell(3), cells.GRUCell(2), x, lengths, dtype=x.dtype
    )
    return {"outputs": tf.concat(outputs, 2), "state": tf.concat([*forward, backward], 1)}


def masked(library: Any, layer: str, **options: Any) -> Any:
    """A recurrent layer on tokens, of which 0 is padding."""
    library.utils.set_random_seed(0)
    tokens = library.Input((None,), dtype="int32")
    embedded = library.layers.Embedding(6, 3, mask_zero=True)(tokens)
    return library.Model(tokens, getattr(library.layers, layer)(2, **options)(embedded))


ROWS = {"x": normal(4, 3)}
STEPS = {**ROWS, "steps": np.array(5, np.int32)}
TOKENS = {"tokens": np.array([[1, 4, 2, 0], [3, 0, 0, 0], [5, 5, 1, 2]], np.int32)}
SEQUENCES = {"x": normal(3, 4, 2), "lengths": np.array([2, 0, 4], np.int32)}

MODELS: dict[str, Store] = {
    "frames_nested": frozen_session(lambda x, n: nested(x, n, weight("w", 3, 3)), STEPS),
    "frames_over_an_axis": frozen_session(lambda x: over_an_axis(x, weight("w", 3, 3)), ROWS),
    "frames_growing": frozen_session(growing, ROWS),
    "frames_cases": frozen_session(cases, ROWS),
    "frames_bidirectional": frozen_session(bidirectional, SEQUENCES),
    "functional_nested": frozen_session(lambda x, n: nested(x, n, weight("w", 3, 3)), STEPS, True),
    "functional_growing": frozen_session(growing, ROWS, True),
    "functional_cases": frozen_session(cases, ROWS, True),
    "functional_over_an_axis": frozen_function(
        lambda: lambda x: over_an_axis(x, tf.constant(normal(3, 3))), ROWS, lower=False
    ),
    "lowered_nested": frozen_function(
        lambda: lambda x, n: nested(x, n, tf.constant(normal(3, 3))), STEPS, lower=True
    ),
    "lowered_cases": frozen_function(lambda: cases, ROWS, lower=True),
    "keras2_masked_lstm": frozen_function(
        lambda: masked(tf_keras, "LSTM", go_backwards=True), TOKENS, lower=False
    ),
    "keras3_masked_simple_rnn": frozen_function(
        lambda: masked(keras, "SimpleRNN", return_sequences=True), TOKENS, lower=False
    ),
}
