#pragma once

#include <cstddef>

namespace example {

/// How often the program has called `operator new` so far.
std::size_t allocation_count();

template <class Action> std::size_t allocations_in(const Action& action) {
  const std::size_t before = allocation_count();
  action();
  return allocation_count() - before;
}

}  // namespace example
