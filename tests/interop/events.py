"""TensorBoard's own reader loads weft's events, and finds what TensorFlow would have written.

Usage: events.py PROGRAM SCRATCH, where PROGRAM is built from graphs.cpp.
"""

import html
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from tensorboard import plugin_util
from tensorboard.backend.event_processing.event_accumulator import (
    STORE_EVERYTHING_SIZE_GUIDANCE,
    EventAccumulator,
)

STEPS = list(range(15))
RAMP = (np.arange(72, dtype=np.float32) / 8).reshape(2, 3, 4, 3)


def tensorflow_values(summary: tf.Tensor) -> Any:
    with tf.Session() as session:
        return tf.Summary.FromString(session.run(summary)).value


def check_scalars(log: EventAccumulator) -> None:
    w, misses = 1.0, []
    for _ in STEPS:
        misses.append(12 - 3 * w * w)
        w -= 0.002 * 2 * (3 * w * w - 12) * 6 * w
    curve = log.Scalars("loss (训练)")
    assert_equal([point.step for point in curve], STEPS)
    # A float near 12 has steps of 1e-6.
    assert_allclose([point.value**0.5 for point in curve], misses, rtol=0, atol=1e-5)
    assert_equal([point.value for point in log.Scalars("half \ufffd")], [s / 2 for s in STEPS])


def check_histogram(log: EventAccumulator) -> None:
    want = tensorflow_values(tf.summary.histogram("spread", RAMP - 2))[0].histo
    got = log.Histograms("spread")[0].histogram_value
    for field in ("min", "max", "num", "sum", "sum_squares", "bucket_limit", "bucket"):
        assert_array_equal(getattr(got, field), getattr(want, field), field)


def check_images(log: EventAccumulator) -> None:
    broken = RAMP - 2
    broken[1, 2, 3, 1] = np.nan
    for name, images in {"ramp": RAMP, "broken": broken}.items():
        for want in tensorflow_values(tf.summary.image(name, images)):
            got = log.Images(want.tag)[0]
            assert_equal((got.height, got.width), (want.image.height, want.image.width))
            files = got.encoded_image_string, want.image.encoded_image_string
            with tf.Session() as session:
                assert_array_equal(*session.run([tf.io.decode_png(file) for file in files]))


def check_text(log: EventAccumulator) -> None:
    def rendered(tag: str) -> list[str]:
        assert_equal(log.SummaryMetadata(tag).plugin_data.plugin_name, "text")
        texts = log.Tensors(tag)[0].tensor_proto.string_val
        return [plugin_util.markdown_to_safe_html(text) for text in texts]

    texts = ["**a** <b>c</b> &amp; [d](e)\n  # f", "```\n<i>g</i>\n````\n````\n*h*", "\ufffd"]
    blocks = [f"<pre><code>{html.escape(text)}\n</code></pre>" for text in texts]
    assert_equal(rendered("plain"), blocks)
    assert_equal(rendered("rich"), ["<p><strong>a</strong></p>"])


def check_graph(log: EventAccumulator) -> None:
    nodes = {node.name: node for node in log.Graph().node}
    inputs = {name.lstrip("^").split(":")[0] for node in nodes.values() for name in node.input}
    assert_equal(inputs - set(nodes), set())
    loops = [node for node in nodes.values() if node.op == "Scan"]
    assert_equal([loop.name.startswith("gradients/") for loop in loops], [False, True])
    assert_equal(nodes["w"].attr["dtype"].type, tf.float32.as_datatype_enum)
    assert_equal([dim.size for dim in loops[0].attr["_output_shapes"].list.shape[1].dim], [3])


def main(program: str, scratch: str) -> None:
    tf.disable_eager_execution()
    tf.io.gfile.makedirs(scratch)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        subprocess.run([program, "events", folder], check=True)
        log = EventAccumulator(folder, size_guidance=STORE_EVERYTHING_SIZE_GUIDANCE).Reload()
    for check in check_scalars, check_histogram, check_images, check_text, check_graph:
        check(log)
    print("TensorBoard read weft's scalars, histogram, images, text and graph")


if __name__ == "__main__":
    main(*sys.argv[1:])
