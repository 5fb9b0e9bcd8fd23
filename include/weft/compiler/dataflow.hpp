#pragma once

#include <cstddef>

#include "weft/compiler/instruction.hpp"

namespace weft::detail {

/// Which instructions write and read each slot, by their index in the code.
struct Dataflow {
  static constexpr std::size_t nobody = ~std::size_t{0};

  explicit Dataflow(const Code& code)
      : producer(code.slots.size(), nobody), last_reader(code.slots.size(), nobody), reads(code.slots.size()) {
    for (std::size_t at = 0; at < code.instructions.size(); ++at) {
      for (const SlotRef& input : code.instructions[at].inputs) {
        if (!input.is_used()) continue;
        last_reader[input.index()] = at;
        ++reads[input.index()];
      }
      for (const SlotRef& output : code.instructions[at].outputs) {
        if (output.is_used()) producer[output.index()] = at;
      }
    }
  }

  /// Whether a value is a temporary that is read just once.
  bool has_one_use(const SlotRef& value, const Code& code) const {
    return code.slots[value.index()].is_temporary() && reads[value.index()] == 1;
  }

  bool is_read_from(std::size_t slot, std::size_t at) const { return reads[slot] != 0 && last_reader[slot] >= at; }
  bool is_written_from(std::size_t slot, std::size_t at) const {
    return producer[slot] != nobody && producer[slot] >= at;
  }

  List<std::size_t> producer, last_reader, reads;
};

}  // namespace weft::detail
