#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "weft/io/encoding/bytes.hpp"  // for its check of the byte order

namespace weft::detail {

/// The function Fingerprint64 of Geoff Pike's FarmHash, whose values are fixed for good. TensorFlow puts strings into
/// buckets by it, so its models need these very values. Every constant and rotation here is part of the definition.
class FarmHash {
 public:
  static std::uint64_t fingerprint(std::string_view bytes) {
    const FarmHash hash(bytes);
    if (bytes.size() < 4) return hash.of_bytes();
    if (bytes.size() <= 16) return hash.of_two_words();
    return bytes.size() <= block_bytes ? hash.of_one_block() : hash.of_blocks();
  }

 private:
  using Word = std::uint64_t;
  using Pair = std::array<Word, 2>;

  static constexpr std::array<Word, 3> primes{0xC3A5C85C97CB3127U, 0xB492B66FBE98F273U, 0x9AE16A3B2F90404FU};
  static constexpr std::size_t block_bytes = 64;

  /// What a long string carries from block to block: three words, and a digest of each half of the last block.
  struct State {
    Word a, b, c;
    Pair front{}, back{};
  };

  explicit FarmHash(std::string_view bytes) : bytes_(bytes), size_(bytes.size()), factor_(primes[2] + 2 * size_) {}

  template <class Unit = Word> Word at(std::size_t offset) const {
    Unit unit{};
    std::memcpy(&unit, bytes_.data() + offset, sizeof unit);
    return unit;
  }

  static Word fold(Word word) { return word ^ word >> 47U; }

  static Word join(Word first, Word second, Word factor) {
    return fold((second ^ fold((first ^ second) * factor)) * factor) * factor;
  }

  Word of_bytes() const {
    if (size_ == 0) return primes[2];
    const Word front = at<std::uint8_t>(0) + (at<std::uint8_t>(size_ / 2) << 8U);
    const Word back = size_ + (at<std::uint8_t>(size_ - 1) << 2U);
    return fold((front * primes[2]) ^ (back * primes[0])) * primes[2];
  }

  /// The first and the last word, which may overlap.
  Word of_two_words() const {
    if (size_ < 8) return join(size_ + (at<std::uint32_t>(0) << 3U), at<std::uint32_t>(size_ - 4), factor_);
    const Word front = at(0) + primes[2], back = at(size_ - 8);
    return join(std::rotr(back, 37) * factor_ + front, (std::rotr(front, 25) + back) * factor_, factor_);
  }

  /// Four words from both ends, and beyond 32 bytes the four further in.
  Word of_one_block() const {
    const auto blend = [](const std::array<Word, 4>& words, Word salt) {
      return Pair{std::rotr(words[0] + words[1], 43) + std::rotr(words[2], 30) + words[3],
                  words[0] + std::rotr(words[1] + salt, 18) + words[2]};
    };
    const Word first = at(0) * primes[size_ <= 32 ? 1 : 2];
    const Pair outer = blend({first, at(8), at(size_ - 8) * factor_, at(size_ - 16) * primes[2]}, primes[2]);
    const Word of_outer = join(outer[0], outer[1], factor_);
    if (size_ <= 32) return of_outer;
    const Pair inner =
        blend({at(16) * factor_, at(24), (outer[0] + at(size_ - 32)) * factor_, (of_outer + at(size_ - 24)) * factor_},
              first);
    return join(inner[0], inner[1], factor_);
  }

  /// Whole blocks from the start, and then the last 64 bytes, which may overlap them.
  Word of_blocks() const {
    constexpr Word seed = 81, offset = 113, start = seed * primes[1] + offset;
    State state{seed * primes[2] + at(0), start, fold(start * primes[2] + offset) * primes[2]};
    for (std::size_t block = 0; block + block_bytes < size_; block += block_bytes) absorb(state, block, primes[1], 1);

    const Word factor = primes[1] + 2 * (state.c & 0xFFU);
    state.back[0] += (size_ - 1) % block_bytes;
    state.front[0] += state.back[0];
    state.back[0] += state.front[0];
    absorb(state, size_ - block_bytes, factor, 9);
    return join(join(state.front[0], state.back[0], factor) + fold(state.b) * primes[0] + state.c,
                join(state.front[1], state.back[1], factor) + state.a, factor);
  }

  void absorb(State& state, std::size_t block, Word factor, Word boost) const {
    const auto [a, b, c, front, back] = state;
    state.c = (std::rotr(a + b + front[0] + at(block + 8), 37) * factor) ^ (back[1] * boost);
    state.b = std::rotr(b + front[1] + at(block + 48), 42) * factor + front[0] * boost + at(block + 40);
    state.a = std::rotr(c + back[0], 33) * factor;
    state.front = digest(block, {front[1] * factor, state.c + back[0]});
    state.back = digest(block + 32, {state.a + back[1], state.b + at(block + 16)});
  }

  /// Two words from the 32 bytes at `half`.
  Pair digest(std::size_t half, Pair seeds) const {
    const Word opening = seeds[0] + at(half), closing = at(half + 24);
    const Word sum = opening + at(half + 8) + at(half + 16);
    return {sum + closing, std::rotr(seeds[1] + opening + closing, 21) + std::rotr(sum, 44) + opening};
  }

  std::string_view bytes_;
  Word size_, factor_;
};

}  // namespace weft::detail
