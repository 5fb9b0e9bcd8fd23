#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <numbers>
#include <vector>

#include "weft/linalg/eigen.hpp"

#include <unsupported/Eigen/FFT>

// Discrete Fourier transforms of any length. A plan never changes once it is made, and works in its caller's memory,
// so any number of threads may share one. Eigen's butterflies are scalar, and no slower in double than in float.
namespace weft::detail::fourier {

using Complex = std::complex<double>;

/// The product, without the tests with which the operator recovers infinities.
inline Complex multiplied(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// `exp(-2 pi i k / n)`.
inline Complex root_of_unity(std::size_t k, std::size_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

/// Whether a positive number has no prime factor above 5.
inline bool is_smooth(std::size_t n) {
  for (const std::size_t prime : {2U, 3U, 5U}) {
    while (n % prime == 0) n /= prime;
  }
  return n == 1;
}

/// The forward transform of complex numbers. For a prime factor above 5 Eigen would take quadratic time, and write to
/// its plan. Such a length goes through Bluestein's algorithm: a convolution with a chirp, at a smooth length.
class ComplexPlan {
 public:
  explicit ComplexPlan(std::size_t length) : length_(length), smooth_length_(length) {
    if (!is_smooth(length)) {
      smooth_length_ = 2 * length - 1;
      while (!is_smooth(smooth_length_)) ++smooth_length_;
      for (std::size_t j = 0; j < length; ++j) chirp_.push_back(root_of_unity(j * j % (2 * length), 2 * length));
    }
    std::vector<Complex> filter(smooth_length_);
    for (std::size_t j = 0; j < chirp_.size(); ++j) {
      filter[j] = filter[(smooth_length_ - j) % smooth_length_] =
          std::conj(chirp_[j]) / static_cast<double>(smooth_length_);
    }
    // Eigen makes its tables in the first transform, so even a plan without a chirp does one now.
    std::vector<Complex> response(smooth_length_);
    transform_smooth(filter.data(), response.data());
    if (!chirp_.empty()) response_.swap(response);
  }

  std::size_t length() const { return length_; }
  /// How many numbers each of the two buffers of `transform` must hold.
  std::size_t buffer_size() const { return smooth_length_; }

  /// Writes the transform of `data` to `result`, and may overwrite `data`.
  void transform(Complex* data, Complex* result) const {
    if (chirp_.empty()) return transform_smooth(data, result);
    for (std::size_t j = 0; j < length_; ++j) result[j] = multiplied(data[j], chirp_[j]);
    std::fill(result + length_, result + smooth_length_, Complex());
    transform_smooth(result, data);
    // The inverse transform is the forward one between two conjugations.
    for (std::size_t k = 0; k < smooth_length_; ++k) result[k] = std::conj(multiplied(data[k], response_[k]));
    transform_smooth(result, data);
    for (std::size_t k = 0; k < length_; ++k) result[k] = multiplied(std::conj(data[k]), chirp_[k]);
  }

 private:
  void transform_smooth(const Complex* data, Complex* result) const {
    if (smooth_length_ == 1) {
      *result = *data;  // Eigen 3.4 crashes on this length.
    } else {
      engine_.fwd(result, data, static_cast<Eigen::Index>(smooth_length_));
    }
  }

  std::size_t length_, smooth_length_;
  /// The chirp, and the transform of its conjugate. Both are empty for a smooth length.
  std::vector<Complex> chirp_, response_;
  /// After its first call, the complex transform of a smooth length only reads this. The real ones would write to it.
  mutable Eigen::FFT<double> engine_;
};

/// The transform of a real signal to its bins from 0 to `length / 2`, and back. An even length takes a complex
/// transform of half the size, with the even samples as real parts and the odd ones as imaginary parts.
class RealPlan {
 public:
  explicit RealPlan(std::size_t length) : length_(length), complex_(is_even() ? length / 2 : length) {
    for (std::size_t k = 0; is_even() && k < length / 2; ++k) twiddles_.push_back(root_of_unity(k, length));
  }

  /// The plan for a positive length, which all kernels of that length share while one of them lives.
  static std::shared_ptr<const RealPlan> shared(std::size_t length) {
    static std::mutex mutex;
    static std::map<std::size_t, std::weak_ptr<const RealPlan>> plans;
    const std::lock_guard lock(mutex);
    std::shared_ptr<const RealPlan> plan = plans[length].lock();
    if (plan) return plan;
    std::erase_if(plans, [](const auto& entry) { return entry.second.expired(); });
    plan = std::make_shared<const RealPlan>(length);
    plans[length] = plan;
    return plan;
  }

  std::size_t length() const { return length_; }
  std::size_t bins() const { return length_ / 2 + 1; }
  /// How many numbers the `work` of a transform must hold.
  std::size_t work_size() const { return 2 * half_of_work(); }

  /// Transforms `count` samples and zeros after them. The bins that it returns lie in `work`.
  template <class T> const Complex* analyze(const T* signal, std::size_t count, Complex* work) const {
    Complex* packed = work;
    Complex* mixed = work + half_of_work();
    std::fill_n(packed, complex_.length(), Complex());
    if (is_even()) {
      std::copy_n(signal, count, reinterpret_cast<double*>(packed));
    } else {
      std::copy_n(signal, count, packed);
    }
    complex_.transform(packed, mixed);
    if (!is_even()) {
      mixed[0].imag(0);
      return mixed;
    }
    const std::size_t half = length_ / 2;
    packed[0] = mixed[0].real() + mixed[0].imag();
    packed[half] = mixed[0].real() - mixed[0].imag();
    for (std::size_t k = 1; k < half; ++k) {
      const Complex mirrored = std::conj(mixed[half - k]);
      const Complex odd = multiplied(mixed[k] - mirrored, twiddles_[k]);
      packed[k] = 0.5 * (mixed[k] + mirrored + Complex(odd.imag(), -odd.real()));
    }
    return packed;
  }

  /// Writes the first `count` samples of `length` times the signal whose bins are `bin(k)`.
  template <class T, class Bin> void synthesize(const Bin& bin, T* signal, std::size_t count, Complex* work) const {
    // The inverse transform is the forward one between two conjugations.
    Complex* mixed = work;
    Complex* packed = work + half_of_work();
    if (!is_even()) {
      mixed[0] = bin(0).real();
      for (std::size_t k = 1; k < bins(); ++k) {
        mixed[length_ - k] = bin(k);
        mixed[k] = std::conj(mixed[length_ - k]);
      }
      complex_.transform(mixed, packed);
      for (std::size_t j = 0; j < count; ++j) signal[j] = static_cast<T>(packed[j].real());
      return;
    }
    const std::size_t half = length_ / 2;
    mixed[0] = {bin(0).real() + bin(half).real(), bin(half).real() - bin(0).real()};
    for (std::size_t k = 1; k < half; ++k) {
      const Complex own = std::conj(bin(k)), mirrored = bin(half - k);
      const Complex odd = multiplied(own - mirrored, twiddles_[k]);
      mixed[k] = own + mirrored + Complex(odd.imag(), -odd.real());
    }
    complex_.transform(mixed, packed);
    for (std::size_t j = 0; j < count; ++j) {
      signal[j] = static_cast<T>(j % 2 == 0 ? packed[j / 2].real() : -packed[j / 2].imag());
    }
  }

 private:
  bool is_even() const { return length_ % 2 == 0; }
  std::size_t half_of_work() const { return complex_.buffer_size() + 1; }

  std::size_t length_;
  ComplexPlan complex_;
  std::vector<Complex> twiddles_;
};

}  // namespace weft::detail::fourier
