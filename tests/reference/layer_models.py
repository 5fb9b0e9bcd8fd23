"""Freezes small graphs of TensorFlow's layers and ops, and stores what TensorFlow makes of them.

Each graph is three files: NAME.pb, NAME.inputs.npz and NAME.outputs.npz, whose arrays are keyed by
tensor name.
"""

import argparse
import os
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # tf.compat.v1.layers and Slim are built on Keras 2
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"

from graph_cases import (
    arrays,
    keras_layers,
    mathematics,
    networks,
    preprocessing,
    sampling,
    v1_layers,
)

GRAPHS = {
    name: build
    for module in (keras_layers, v1_layers, mathematics, arrays, networks, sampling, preprocessing)
    for name, build in module.GRAPHS.items()
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "data" / "graphs")
    parser.add_argument("names", nargs="*", help="the graphs to write; by default, all")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or GRAPHS:
        GRAPHS[name]().write(arguments.out, name)


if __name__ == "__main__":
    main()
