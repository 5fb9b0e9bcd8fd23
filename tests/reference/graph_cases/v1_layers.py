"""tf.compat.v1.layers, and small networks in the style of Slim's."""

import sys

import tensorflow as tf
import tf_slim as slim
from tf_keras.src import legacy_tf_layers

from .frozen import Case, in_session, v1

# Slim's batch normalization looks for this package where tf_keras no longer has it.
sys.modules["tf_keras.legacy_tf_layers"] = legacy_tf_layers


def layers(case: Case) -> None:
    L = v1.layers
    steps, image, volume = case.batch(2, 6, 2), case.batch(1, 5, 4, 2), case.batch(1, 3, 4, 3, 2)
    case.check(
        L.dense(L.flatten(image), 2, tf.nn.relu),
        L.dense(steps, 2),
        L.conv1d(steps, 2, 2, dilation_rate=2),
        L.conv2d(case.batch(1, 5, 4, 2, unknown=3), 1, 2, padding="same", dilation_rate=2),
        L.conv3d(volume, 1, 2),
        L.conv2d_transpose(case.batch(1, 2, 3, 2, unknown=3), 1, 3, 2, "same"),
        L.conv3d_transpose(volume, 1, 2),
        L.separable_conv1d(steps, 2, 3),
        L.separable_conv2d(image, 2, 3),
        L.max_pooling1d(steps, 2, 2),
        L.average_pooling2d(image, 3, 2, "same"),
        L.max_pooling3d(volume, 2, 1),
        L.batch_normalization(image),
        L.batch_normalization(image, training=True),
        L.batch_normalization(steps, training=True),
        L.dropout(steps, 0.4, seed=3, training=True),
    )


def slim_networks(case: Case) -> None:
    x = case.batch(2, 8, 8, 2)
    normalized = {"normalizer_fn": slim.batch_norm, "normalizer_params": {"is_training": False}}
    with slim.arg_scope([slim.conv2d, slim.separable_conv2d], **normalized):
        stem = slim.conv2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 3, 2, "VALID")
        residual = tf.nn.relu(stem + slim.conv2d(stem, 3, 2, rate=2, activation_fn=None))
        mobile = slim.separable_conv2d(residual, None, 3, activation_fn=tf.nn.relu6)
        towers = [slim.conv2d(mobile, 2, 1), slim.avg_pool2d(mobile, 3, 1, "SAME")]
    mixed = tf.nn.lrn(tf.concat(towers, 3), 2, 1.0, 0.1, 0.75)
    pooled = slim.dropout(slim.max_pool2d(mixed, 2), is_training=False)
    logits = tf.squeeze(slim.conv2d(pooled, 3, 2, padding="VALID", activation_fn=None), [1, 2])
    case.check(
        slim.softmax(logits),
        slim.fully_connected(slim.flatten(pooled), 2),
        slim.layer_norm(pooled),
        slim.instance_norm(pooled),
        slim.group_norm(pooled[..., :4], 2),
        slim.unit_norm(logits, 1),
        slim.conv2d_transpose(pooled, 1, 2, 2),
        slim.one_hot_encoding(tf.argmax(logits, 1), 3),
    )


GRAPHS = {"tf1_layers": in_session(layers), "slim_networks": in_session(slim_networks)}
