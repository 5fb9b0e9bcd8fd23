"""Random ops with seeds, and the stateless ones."""

import tensorflow as tf

from .frozen import FLOATS, INDICES, Case, in_session, raw


def draws(case: Case) -> None:
    shape, seed = case.feed([3, 3]), case.feed([7, -2])
    seeds = {"seed": -5, "seed2": 1 << 40}
    for dtype in FLOATS:
        logits = case.batch(2, 4, dtype=dtype)
        alpha = tf.constant([0.3, 1, 4], dtype)
        case.check(
            raw.RandomUniform(shape=shape, dtype=dtype, **seeds),
            raw.RandomStandardNormal(shape=[5], dtype=dtype, seed=3),
            raw.TruncatedNormal(shape=[41], dtype=dtype, seed2=3),
            raw.RandomGamma(shape=[4], alpha=alpha, **seeds),
            raw.Multinomial(logits=logits, num_samples=5, output_dtype="int32", **seeds),
            tf.random.stateless_uniform(shape, seed, dtype=dtype),
            tf.random.stateless_normal(shape, seed, dtype=dtype),
            tf.random.stateless_truncated_normal([9], seed, dtype=dtype),
            tf.random.stateless_categorical(logits, 5, seed),
            raw.StatelessRandomUniform(shape=shape, seed=seed, dtype=dtype),
            raw.StatelessRandomNormal(shape=shape, seed=seed, dtype=dtype),
            raw.StatelessTruncatedNormal(shape=shape, seed=seed, dtype=dtype),
        )
    for dtype in INDICES:
        # A range of three quarters of all values shows whether uneven draws are kept.
        low, high = (
            tf.constant(n, dtype) for n in (tf.as_dtype(dtype).min, tf.as_dtype(dtype).max // 2)
        )
        case.check(
            raw.RandomUniformInt(shape=shape, minval=low, maxval=high, **seeds),
            raw.StatelessRandomUniformInt(shape=shape, seed=seed, minval=low, maxval=high),
            tf.random.stateless_uniform([5], tf.cast(seed, dtype), -3, 9, dtype),
            tf.random.stateless_uniform([5], seed, None, None, dtype),
        )
    x, labels = case.batch(7, 2), case.feed([[0], [5], [1]], "int64")
    classes = {"true_classes": labels, "num_true": 1, "num_sampled": 4, "range_max": 7, **seeds}
    sampled = raw.LogUniformCandidateSampler(unique=True, **classes)
    case.check(
        sampled,
        raw.UniformCandidateSampler(unique=False, **classes),
        tf.nn.sampled_softmax_loss(x, x[:, 0], labels, x[:3], 4, 7, sampled_values=sampled),
        raw.RandomShuffle(value=x, **seeds),
        tf.nn.dropout(x, 0.3, seed=1),
        tf.nn.experimental.stateless_dropout(x, 0.3, seed),
    )


GRAPHS = {"ops_random": in_session(draws)}
