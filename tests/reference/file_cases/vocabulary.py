"""A vocabulary file with TensorFlow's ids for some words, and the hashes of strings."""

from pathlib import Path

from support.draw import Draw
from support.encode import Json
from support.tf1 import plain_session, tf

WORDS = ["the", "of", "New York", "张量", " padded ", "tab\tinside"]
UNKNOWN = ["", "The", "padded", "New", "zebra", "张"]
LONGEST = 300


def write(root: Path, d: Draw) -> Json:
    path = root / "vocabulary.txt"
    path.write_bytes("\r\n".join(WORDS).encode())
    text = bytes(d.ints([LONGEST], 0, 255).tolist())
    numbers = [5, -3, 2**40, 0, -(2**63), *d.ints([4], -999, 999).tolist()]
    buckets = d.size(50, 99)
    with tf.Graph().as_default(), plain_session() as session:
        lines = tf.lookup.TextFileIndex
        words = tf.lookup.TextFileInitializer(
            str(path), tf.string, lines.WHOLE_LINE, tf.int64, lines.LINE_NUMBER
        )
        known = tf.lookup.KeyValueTensorInitializer(numbers[:3], [0, 1, 2], tf.int64, tf.int64)
        answers = {
            "word_ids": tf.lookup.StaticVocabularyTable(words, buckets).lookup(
                tf.constant(WORDS + UNKNOWN)
            ),
            "number_ids": tf.lookup.StaticVocabularyTable(known, buckets).lookup(
                tf.constant(numbers, tf.int64)
            ),
            "prefix_buckets": tf.strings.to_hash_bucket_fast(
                [text[:length] for length in range(LONGEST + 1)], 2**63 - 1
            ),
        }
        session.run(tf.tables_initializer())
        found = {name: values.tolist() for name, values in session.run(answers).items()}
    asked = {"words": WORDS + UNKNOWN, "numbers": numbers, "text": text.hex()}
    return {path.name: asked | {"num_oov_buckets": buckets} | found}
