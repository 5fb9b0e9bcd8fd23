"""Candidate samplers, the losses that use them, weighted cross entropy and in_top_k."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from op_cases.case import NAN, Case
from support.draw import Draw
from support.tf1 import tf


def _in_one_vector(op: str) -> Callable[..., tf.Tensor]:
    """The three results belong to one draw, so they must be fetched together."""

    def sample(labels: tf.Tensor, **attrs: Any) -> tf.Tensor:
        results = getattr(tf.nn, op)(labels, **attrs)
        return tf.concat([tf.cast(tf.reshape(part, [-1]), tf.float64) for part in results], 0)

    return sample


def _samplers(d: Draw) -> Iterator[Case]:
    a, b = d.dims(2)
    for op in ("uniform_candidate_sampler", "log_uniform_candidate_sampler"):
        for note, count, unique, classes in (
            ("with repeats", d.length(), False, 7),
            ("unique", d.length(), True, 50),
            ("every class", 8, True, 8),
            ("no repeat is drawn", 3, True, 2**32 + 1),
        ):
            labels = d.ints([a, b], 0, 6).astype(np.int64)
            attrs = {"num_sampled": count, "unique": unique, "range_max": classes}
            case = Case(op, note, labels, num_true=b, seed=d.size(1, 999), **attrs)
            yield case.computed_by(_in_one_vector(op)).single_precision().forward_only()
        attrs = {"num_sampled": 2, "unique": True, "range_max": 9, "seed": 1}
        yield Case(op, "wrong num_true", np.zeros([a, b], np.int64), num_true=9, **attrs).rejected()


def _with_given_sample(op: str) -> Callable[..., tf.Tensor]:
    def loss(*inputs: tf.Tensor, **attrs: Any) -> tf.Tensor:
        return getattr(tf.nn, op)(*inputs[:4], sampled_values=inputs[4:], **attrs)

    return loss


def _sampled_losses(d: Draw, op: str) -> Iterator[Case]:
    batch, depth, _ = d.dims(3)
    classes, sampled = 9, np.array([7, 0, 3, 2], np.int64)

    def given(note: str, rows: int, num_true: int, scale: float = 1, **attrs: Any) -> Case:
        labels = d.ints([rows, num_true], 0, classes - 1).astype(np.int64)
        labels[:1, 0] = 3  # an accidental hit
        model = d.real([classes, depth]), d.real([classes]), labels, d.real([rows, depth]) * scale
        sample = sampled, d.positive([rows, num_true]), d.positive([len(sampled)])
        attrs |= {"num_sampled": len(sampled), "num_classes": classes, "num_true": num_true}
        return Case(op, note, *model, *sample, **attrs).computed_by(_with_given_sample(op))

    yield given("one true class", batch, 1)
    yield given("hits stay", batch, 2, remove_accidental_hits=False)
    yield given("hits are removed", batch, 4, remove_accidental_hits=True)
    yield given("must not overflow", batch, 1, 256)


def cases(d: Draw) -> Iterator[Case]:
    yield from _samplers(d)
    yield from _sampled_losses(d, "nce_loss")
    yield from _sampled_losses(d, "sampled_softmax_loss")

    a, b = d.dims(2)
    n, real = d.length(), d.real
    op = "weighted_cross_entropy_with_logits"
    yield Case(op, "soft labels", real([n], 0, 1), d.nonzero([n]) * 3, d.positive([]))
    yield Case(op, "a weight by class", d.bools([a, b]) * 1.0, d.nonzero([a, b]), d.positive([b]))
    yield Case(op, "huge logits", real([2], 0, 1), [-1000.0, 1000.0], 2.0)
    yield Case(op, "empty", real([0, b]), real([0, b]), 2.0)
    yield Case(op, "no broadcast", real([b], 0, 1), real([a, b]), 2.0).rejected()

    def scores(values: Any) -> Any:
        return np.asarray(values, np.float32)

    for k in (0, 1, 3, n + 1):
        yield Case("in_top_k", f"k = {k}", scores(d.distinct([a, n])), d.ints([a], 0, n - 1), k=k)
    yield Case("in_top_k", "ties", scores(d.ties([n, 4])), d.ints([n], 0, 3).astype(np.int64), k=2)
    yield Case("in_top_k", "NaN", scores([[NAN, 1], [NAN, 1], [0, 1]]), [0, 1, 1], k=2)
    yield Case("in_top_k", "empty batch", scores(real([0, b])), d.ints([0], 0, 0), k=1)
    yield Case("in_top_k", "too few targets", scores(real([a, b])), [0], k=1).rejected()
