"""Batches of labels, predictions and weights, and TensorFlow's metrics after each batch."""

from pathlib import Path

import numpy as np

from support.draw import Draw
from support.encode import Json, tensor
from support.tf1 import plain_session, tf


def write(root: Path, d: Draw) -> Json:
    path = root / "predictions.npy"
    shape = [3, d.length()]
    labels = d.bools(shape)
    # Tenths, so that some predictions are 0 or 1, or equal a threshold.
    predictions = (d.ints(shape, 0, 7) + 3 * labels) / 10
    batches = np.stack([labels, predictions, d.ints(shape, 0, 4) / 2], 1).astype(np.float32)
    np.save(path, batches)
    with tf.Graph().as_default(), plain_session() as session:
        batch = tf.placeholder(tf.float32, batches.shape[1:])
        y, p, w = tf.unstack(batch)
        metrics = {
            name: getattr(tf.metrics, name)(y, p, w)
            for name in (
                *("auc", "precision", "recall"),
                *("mean_absolute_error", "mean_squared_error", "root_mean_squared_error"),
            )
        }
        metrics["precision above 0.3"] = tf.metrics.precision_at_thresholds(y, p, [0.3], w)
        metrics["recall above 0.3"] = tf.metrics.recall_at_thresholds(y, p, [0.3], w)
        for curve in ("ROC", "PR"):
            for method in ("trapezoidal", "careful_interpolation", "minoring", "majoring"):
                metrics[f"{curve} {method}"] = tf.metrics.auc(
                    y, p, w, num_thresholds=11, curve=curve, summation_method=method
                )
        session.run(tf.local_variables_initializer())
        updates = {name: update for name, (_, update) in metrics.items()}
        runs = [session.run(updates, {batch: values}) for values in batches]
    return {path.name: {name: tensor(np.ravel([run[name] for run in runs])) for name in metrics}}
