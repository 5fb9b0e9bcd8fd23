#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "weft/session/loaded_program.hpp"

namespace weft::detail {

/// One stage's programs: those of the latest shapes, and those that a callable has reserved, which stay.
class ProgramCache {
 public:
  /// The program for the shapes in `ports`, or null.
  LoadedProgram* find(const List<Port>& ports) {
    const auto fits = [&](const Entry& program) { return compare(*program, ports) == 0; };
    if (const std::size_t found = recent_.index_where(fits); found < recent_.size()) {
      recent_.move_to_front(found);
      return recent_[0].get();
    }
    const auto found = place_among_reserved(ports);
    return found != reserved_.end() && fits(*found) ? found->get() : nullptr;
  }

  LoadedProgram& add(std::unique_ptr<LoadedProgram> program) {
    if (recent_.size() == remembered_shapes) recent_.pop_back();
    return **recent_.insert(recent_.begin(), std::move(program));
  }

  /// Keeps for good the program that has just been found or added for `ports`.
  void reserve(const List<Port>& ports) {
    if (recent_.empty() || compare(*recent_[0], ports) != 0) return;
    reserved_.insert(place_among_reserved(ports), std::move(recent_[0]));
    recent_.erase(recent_.begin());
  }

 private:
  using Entry = std::unique_ptr<LoadedProgram>;

  static constexpr std::size_t remembered_shapes = 8;

  /// Orders a program's shapes against those in `ports`, by its sign.
  static Dim compare(const LoadedProgram& program, const List<Port>& ports) {
    for (std::size_t i = 0; i < program.import_shapes.size(); ++i) {
      const Shape& own = program.import_shapes[i];
      const Shape& given = ports[program.slots[i].port].shape;
      if (own.rank() != given.rank()) return own.rank() - given.rank();
      const auto [own_size, given_size] = std::mismatch(own.begin(), own.end(), given.begin());
      if (own_size != own.end()) return *own_size - *given_size;
    }
    return 0;
  }

  Entry* place_among_reserved(const List<Port>& ports) {
    return std::partition_point(reserved_.begin(), reserved_.end(),
                                [&](const Entry& program) { return compare(*program, ports) > 0; });
  }

  /// The most recently used come first.
  List<Entry> recent_;
  /// The largest shapes come first.
  List<Entry> reserved_;
};

}  // namespace weft::detail
