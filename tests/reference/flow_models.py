"""Stores small models with control flow, functions and variables, and what TensorFlow computes.

Each is NAME.pb or a SavedModel folder NAME, with NAME.inputs.npz and NAME.outputs.npz. Some have
NAME.gradients.npz: by variable name, the gradient of the sum of squares of the first output in
name order.
"""

import argparse
import os
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # the cells of tf.compat.v1 are built on Keras 2
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"

from flow_cases import control_flow, saved_models

MODELS = {**control_flow.MODELS, **saved_models.MODELS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "data" / "graphs")
    parser.add_argument("names", nargs="*", help="the models to write; by default, all")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or MODELS:
        MODELS[name](arguments.out / name)


if __name__ == "__main__":
    main()
