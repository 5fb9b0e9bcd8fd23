#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "weft/backend/arena.hpp"
#include "weft/session/variable_cell.hpp"

namespace weft::detail {

/// The old values of what a run has written, so that a run that throws changes no variable. Only the holder of the
/// write lock adds to it.
class UndoLog {
 public:
  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }

  /// Forgets the writes so far. `number` must differ from that of every earlier log of the session, and from 0.
  void restart(std::uint64_t number, Arena& arena) {
    for (Entry& entry : entries_) arena.release(entry.memory);
    entries_.clear();
    number_ = number;
  }

  /// For the end of a run, when the arena takes all its blocks back.
  void clear() { entries_.clear(); }

  void save(VariableCell& cell, Arena& arena) {
    if (saved_of(cell).is_whole) return;
    const std::size_t bytes = cell.initialized ? cell.bytes : 0;
    const Entry& entry = entries_.emplace_back(Entry{&cell, arena.allocate(cell.bytes), 0, bytes, cell.initialized});
    copy_bytes(entry.memory.data, cell.value(), bytes);
    cell.saved.is_whole = true;
  }

  /// Saves rows of `width` bytes. Once they add up to the variable's size, it saves the whole variable instead,
  /// which bounds the log of a long loop.
  void save_rows(VariableCell& cell, std::span<const std::int64_t> rows, std::size_t width, Arena& arena) {
    if (saved_of(cell).is_whole || rows.empty()) return;
    const std::size_t bytes = rows.size_bytes() + rows.size() * width;
    cell.saved.row_bytes += bytes + alignment;
    if (cell.saved.row_bytes >= cell.bytes) return save(cell, arena);
    cell.value();
    const Entry& entry =
        entries_.emplace_back(Entry{&cell, arena.allocate(bytes), rows.size(), width, cell.initialized});
    copy_bytes(entry.memory.data, rows.data(), rows.size_bytes());
    for (std::size_t i = 0; i < rows.size(); ++i) copy_bytes(entry.copy_of_row(i), entry.row(i), width);
  }

  /// Fetches the new values from the GPUs. `undo` cannot, since it must not fail.
  void prepare_redo() const {
    for (const Entry& entry : entries_) entry.cell->value();
  }

  /// Gives the variables their old values. The log then holds the new ones, for `redo`.
  void undo() {
    for (std::size_t i = entries_.size(); i-- > 0;) entries_[i].swap(true);
  }
  void redo() {
    for (Entry& entry : entries_) entry.swap(false);
  }

 private:
  /// Its memory holds `rows` indices and then those rows of `width` bytes, or with no rows the whole value.
  struct Entry {
    std::byte* row(std::size_t i) const {
      return cell->memory.data() +
             static_cast<std::size_t>(reinterpret_cast<const std::int64_t*>(memory.data)[i]) * width;
    }
    std::byte* copy_of_row(std::size_t i) const { return memory.data + rows * sizeof(std::int64_t) + i * width; }

    /// A row may be listed twice, so undoing and redoing go through the rows in opposite orders.
    void swap(bool backwards) {
      if (rows == 0) std::swap_ranges(memory.data, memory.data + width, cell->memory.data());
      for (std::size_t k = 0; k < rows; ++k) {
        const std::size_t i = backwards ? rows - 1 - k : k;
        std::swap_ranges(row(i), row(i) + width, copy_of_row(i));
      }
      std::swap(initialized, cell->initialized);
      cell->note_change();
      cell->note_host_write();
    }

    VariableCell* cell;
    Arena::Block memory;
    std::size_t rows, width;
    bool initialized;
  };

  const VariableCell::Saved& saved_of(VariableCell& cell) const {
    if (cell.saved.log != number_) cell.saved = {number_};
    return cell.saved;
  }

  List<Entry> entries_;
  std::uint64_t number_ = 0;
};

}  // namespace weft::detail
