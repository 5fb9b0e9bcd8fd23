#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "weft/core/attributes.hpp"
#include "weft/core/config.hpp"

namespace weft::detail {

WEFT_INLINE std::string OpAttribute::to_string() const {
  if (kind == Kind::flag) return words[0] != 0 ? "true" : "false";
  if (kind == Kind::dtype) return std::string(weft::to_string(static_cast<DType>(words[0])));
  if (kind == Kind::shape) return shape().to_string();
  if (kind == Kind::text) return concat("\"", text, "\"");
  std::string numbers;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_real = kind == Kind::real || kind == Kind::reals;
    numbers += concat(i == 0 ? "" : ", ", is_real ? concat(real(i)) : concat(words[i]));
  }
  return kind == Kind::integers || kind == Kind::reals ? concat("[", numbers, "]") : numbers;
}

WEFT_INLINE std::string OpAttributes::to_string() const {
  std::string all;
  for (const OpAttribute& each : list_) all += concat(all.empty() ? "" : ", ", each.name, " = ", each);
  return all;
}

WEFT_INLINE std::size_t OpAttributes::hash() const {
  std::size_t mixed = 0;
  for (const OpAttribute& each : list_) {
    mixed = mixed * 31 + std::hash<std::string>{}(each.text);
    for (const std::int64_t word : each.words) mixed = mixed * 1000003 + static_cast<std::size_t>(word);
  }
  return mixed;
}

WEFT_NEVER_INLINE WEFT_INLINE void OpAttributes::start(std::string_view name, OpAttribute::Kind kind,
                                                       std::string_view characters) {
  list_.push_back({name, kind, {}, std::string(characters)});
}

WEFT_NEVER_INLINE WEFT_INLINE void OpAttributes::append(std::int64_t word) { list_.back().words.push_back(word); }

WEFT_NEVER_INLINE WEFT_INLINE std::string_view OpAttributes::take_name(std::string_view& names) {
  names.remove_prefix(names.find_first_not_of(", "));
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(name.size());
  return name;
}

}  // namespace weft::detail
