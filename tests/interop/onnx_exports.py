"""What weft exports passes ONNX's checker, and gives weft's results in ONNX Runtime.

Usage: onnx_exports.py PROGRAM SCRATCH, where PROGRAM is built from onnx_exports.cpp.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.testing import assert_allclose, assert_equal


def check_results(path: Path) -> None:
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    arrays = np.load(path.with_suffix(".npz"))
    results = session.run(None, {"x": arrays["x"]})
    assert_equal(len(results), len(arrays) - 1)
    # Each side draws its own values. Their moments have standard errors below 0.004.
    tolerance = 0.03 if path.stem.startswith("distributions") else 1e-5
    for output, result in zip(session.get_outputs(), results, strict=True):
        where = f"{output.name} of {path.stem}"
        assert_allclose(result, arrays[output.name], 1e-5, tolerance, err_msg=where, strict=True)
    print(f"{path.stem}: {len(results)} outputs agree")


def check_classifier(folder: Path) -> None:
    """A convolutional network has one op for each layer, and transposes only at its two ends."""
    graph = onnx.load(folder / "classifier.onnx").graph
    ops = Counter(node.op_type for node in graph.node if node.op_type != "Constant")
    layers = [
        "Conv",
        "BatchNormalization",
        "Relu",
        "MaxPool",
        "Conv",
        "AveragePool",
        "Reshape",
        "Gemm",
    ]
    assert_equal(ops, Counter([*layers, "Transpose", "Transpose"]))
    shapes = {weight.name: list(weight.dims) for weight in graph.initializer}
    assert_equal(shapes["conv2d/kernel"], [6, 8, 3, 3])
    assert_equal(shapes["batch_normalization/moving_mean"], [6])
    assert_equal(graph.input[0].type.tensor_type.shape.dim[0].dim_param, "x_dim0")

    external = onnx.load(folder / "external.onnx", load_external_data=False).graph
    outside = [weight.name for weight in external.initializer if weight.external_data]
    assert_equal(outside, ["conv2d/kernel", "dense/kernel"])


def main(program: str, scratch: str) -> None:
    Path(scratch).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        subprocess.run([program, folder], check=True)
        for path in sorted(Path(folder).glob("*.onnx")):
            check_results(path)
        check_classifier(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
