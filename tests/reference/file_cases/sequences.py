"""A TFRecord file of tf.train.SequenceExample, and what TensorFlow parses from it."""

from pathlib import Path

from support.draw import Draw
from support.encode import Json, tensor_map
from support.tf1 import plain_session, tf


def _sequence(d: Draw, steps: int) -> bytes:
    sequence = tf.train.SequenceExample()
    sequence.context.feature["label"].int64_list.value.append(d.size(0, 9))
    lists = sequence.feature_lists.feature_list
    for step in range(steps):
        lists["frames"].feature.add().float_list.value.extend(d.real([2]).tolist())
        ids = lists["ids"].feature.add().int64_list
        ids.SetInParent()
        ids.value.extend(d.ints([d.size(0, 3)], -999, 999).tolist())
        lists["words"].feature.add().bytes_list.value.append(f"word {step}".encode())
    return bytes(sequence.SerializeToString(deterministic=True))


def write(root: Path, d: Draw) -> Json:
    path = root / "sequence_examples"
    records = [_sequence(d, steps) for steps in (d.size(2, 3), 0, d.size(4, 5), 1)]
    with tf.io.TFRecordWriter(str(path)) as writer:
        for record in records:
            writer.write(record)
    with tf.Graph().as_default(), plain_session() as session:
        context, lists, lengths = tf.io.parse_sequence_example(
            records,
            {"label": tf.io.FixedLenFeature([], tf.int64)},
            {
                "frames": tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True),
                "ids": tf.io.VarLenFeature(tf.int64),
            },
        )
        parsed = {
            "label": context["label"],
            "frames": lists["frames"],
            "steps": lengths["frames"],
            "ids": tf.sparse.to_dense(lists["ids"], -1000),
        }
        return {path.name: tensor_map(session.run(parsed))}
