#pragma once

#include <array>
#include <string_view>

#include "weft/core/error.hpp"

namespace weft::detail::gpu {

/// The definition of a function that kernels call as `name$`. Each does what its namesake on the CPU does.
inline std::string_view helper_named(std::string_view name) {
  constexpr std::array definitions{
      "FUNCTION T larger$(T a, T b) { return a > b || a != a ? a : b; }",
      "FUNCTION T smaller$(T a, T b) { return a < b || a != a ? a : b; }",
      "FUNCTION T keep_zero$(T incoming, T partial) { return incoming == 0 ? (T)0 : partial; }",
      "FUNCTION T times$(T gradient, T factor) { return keep_zero$(gradient, gradient * factor); }",
      "FUNCTION T sigmoid$(T x) { const T small = exp(-fabs(x)); return (x < 0 ? small : (T)1) / (1 + small); }",
      // A library's tanh may stop an ulp short of 1.
      "FUNCTION T tanh$(T x) { return fabs(x) > (sizeof(T) == 4 ? 10 : 20) ? copysign((T)1, x) : tanh(x); }",
      "FUNCTION T softplus$(T x) { return (x < 0 ? (T)0 : x) + log1p(exp(-fabs(x))); }",
      R"(FUNCTION T tanh_slope$(T x, T y) {
        const T difference = fma(-y, y, (T)1), sum = 1 + fabs(y);
        return difference < (T)0.0625f ? exp(-2 * fabs(x)) * (sum * sum) : difference;
      })",
      R"(FUNCTION T cross_entropy$(T logit, T positive, T negative, T weight) {
        return times$(logit > 0 ? negative : positive, fabs(logit)) + weight * softplus$(-fabs(logit));
      })",
      R"(FUNCTION T over_squared_norm$(T a, T b) {
        const T scale = larger$(fabs(a), fabs(b)), p = a / scale, q = b / scale;
        return scale == 0 || isinf(scale) ? (T)0 : p / (p * p + q * q) / scale;
      })",
      R"(FUNCTION T floor_divide$(T a, T b) {
        const T quotient = a / b;
        if (!isfinite(quotient) || quotient != floor(quotient)) return floor(quotient);
        const T excess = quotient == 0 ? a : fma(-quotient, b, a);
        return excess != 0 && (excess < 0) != (b < 0) ? quotient - 1 : quotient;
      })",
      R"(FUNCTION T floor_modulo$(T a, T b) {
        const T rest = fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      })",

      // A sigmoid as `Gate` keeps it.
      "FUNCTION T gate_of$(T x) { const T small = exp(-fabs(x)); return copysign(small / (1 + small), x); }",
      "FUNCTION T gate_value$(T kept) { return copysign((T)1, kept) < 0 ? -kept : 1 - kept; }",
      "FUNCTION T gate_slope$(T kept) { return fma(-kept, kept, fabs(kept)); }",

      // The next number of `Philox::uniform`. The last `block` of bits has so many words `used`.
      R"(FUNCTION T uniform$(u64 key, u64 stream, u64* position, u32* block, int* used) {
        if (*used == 4) {
          u32 a = (u32)*position, b = (u32)(*position >> 32), c = (u32)stream, d = (u32)(stream >> 32);
          for (u32 pass = 0; pass < 10; ++pass) {
            const u64 first = (u64)0xD2511F53u * a, second = (u64)0xCD9E8D57u * c;
            a = (u32)(second >> 32) ^ b ^ ((u32)key + pass * 0x9E3779B9u), b = (u32)second;
            c = (u32)(first >> 32) ^ d ^ ((u32)(key >> 32) + pass * 0xBB67AE85u), d = (u32)first;
          }
          block[0] = a, block[1] = b, block[2] = c, block[3] = d;
          *position += 1, *used = 0;
        }
        const u32 word = block[(*used)++];
        if (sizeof(T) == 4) return (T)(word & 0x7FFFFFu) / (1 << 23);
        return (T)((u64)(word & 0xFFFFFu) << 32 | block[(*used)++]) / (T)((u64)1 << 52);
      })",

      // What the threads of a row have found, for each of them. All threads of the group must call these.
      R"(FUNCTION LOCAL const wide* exchange$(LOCAL wide* shared, wide mine, Index lanes) {
        BARRIER();
        shared[LOCAL_ID] = mine;
        BARRIER();
        return shared + LOCAL_ID / lanes * lanes;
      })",
      R"(FUNCTION wide sum_of_lanes$(LOCAL const wide* found, Index lanes) {
        wide total = 0;
        for (Index lane = 0; lane < lanes; ++lane) total += found[lane];
        return total;
      })",
      R"(FUNCTION wide largest_of_lanes$(LOCAL const wide* found, Index lanes) {
        wide top = found[0];
        for (Index lane = 1; lane < lanes; ++lane) top = fmax(top, found[lane]);
        return top;
      })",
  };
  for (const std::string_view definition : definitions) {
    if (definition.substr(0, definition.find('$')).ends_with(concat(" ", name))) return definition;
  }
  fail<NotFoundError>("kernels have no function '", name, "'");
}

}  // namespace weft::detail::gpu
