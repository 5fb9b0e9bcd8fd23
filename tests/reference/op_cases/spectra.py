"""Fourier transforms, frames, windows and mel weights. A spectrum is two real tensors."""

from collections.abc import Iterator
from typing import Any

from op_cases.case import Case
from support.draw import Draw
from support.tf1 import tf


def _parts(spectrum: tf.Tensor) -> list[tf.Tensor]:
    return [tf.math.real(spectrum), tf.math.imag(spectrum)]


def _rfft(x: tf.Tensor, fft_length: int | None = None) -> list[tf.Tensor]:
    return _parts(tf.signal.rfft(x, None if fft_length is None else [fft_length]))


def _irfft(real: tf.Tensor, imag: tf.Tensor, fft_length: int | None = None) -> tf.Tensor:
    return tf.signal.irfft(tf.complex(real, imag), None if fft_length is None else [fft_length])


def _stft(x: tf.Tensor, **attrs: Any) -> list[tf.Tensor]:
    return _parts(tf.signal.stft(x, **attrs))


def _inverse_stft(real: tf.Tensor, imag: tf.Tensor, undoes: bool, **attrs: Any) -> tf.Tensor:
    if undoes:
        attrs["window_fn"] = tf.signal.inverse_stft_window_fn(attrs["frame_step"])
    return tf.signal.inverse_stft(tf.complex(real, imag), **attrs)


def _constant(op: str, note: str, **attrs: Any) -> Case:
    function = getattr(tf.signal, op)
    return Case(op, note, **attrs).computed_by(lambda **given: function(**given, dtype=tf.float64))


def _transforms(d: Draw) -> Iterator[Case]:
    for length in (8, 10, 13):
        yield Case("rfft", f"length {length}", d.real([2, length])).computed_by(_rfft)
        bins = d.real([2, length // 2 + 1]), d.real([2, length // 2 + 1])
        yield Case("irfft", f"length {length}", *bins, fft_length=length).computed_by(_irfft)
    for note, length in (("cut", 6), ("padded", 14)):
        yield Case("rfft", note, d.real([9]), fft_length=length).computed_by(_rfft).forward_only()
        case = Case("irfft", note, d.real([6]), d.real([6]), fft_length=length)
        yield case.computed_by(_irfft).forward_only()
    yield Case("irfft", "default length", d.real([5]), d.real([5])).computed_by(_irfft)


def _frames(d: Draw) -> Iterator[Case]:
    sizes = {"frame_length": 6, "frame_step": 4}
    yield Case("frame", "batch", d.real([2, d.length()]), **sizes)
    yield Case("frame", "padded", d.real([9, 2]), pad_end=True, pad_value=3, axis=0, **sizes)
    yield Case("frame", "too short", d.real([5]), **sizes).forward_only()
    for step in (2, 5):
        yield Case("overlap_and_add", f"step {step}", d.real([2, 3, 4]), frame_step=step)
    yield Case("stft", "batch", d.real([2, 15]), **sizes).computed_by(_stft)
    case = Case("stft", "padded", d.real([13]), fft_length=10, pad_end=True, **sizes)
    yield case.computed_by(_stft)
    for undoes in (False, True):
        case = Case("inverse_stft", "batch", *d.real([2, 2, 3, 5]), undoes=undoes, **sizes)
        yield case.computed_by(_inverse_stft)


def _constants() -> Iterator[Case]:
    for op in ("hann_window", "hamming_window"):
        for length, periodic in ((1, True), (6, True), (6, False), (7, True)):
            yield _constant(op, f"length {length}", window_length=length, periodic=periodic)
    yield _constant("kaiser_window", "even", window_length=8, beta=5.0)
    rate = {"sample_rate": 16000, "lower_edge_hertz": 80.0, "upper_edge_hertz": 7600.0}
    yield _constant(
        "linear_to_mel_weight_matrix", "speech", num_mel_bins=5, num_spectrogram_bins=33, **rate
    )


def cases(d: Draw) -> Iterator[Case]:
    yield from _transforms(d)
    yield from _frames(d)
    yield from _constants()
