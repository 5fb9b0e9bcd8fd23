#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/distribute/link.hpp"

// Exchanges that block. Every rank must call each, with a `what` that a message about a stuck job can name.
namespace weft::detail {

inline std::vector<double> sum_over_ranks(std::vector<double> values, std::string_view what) {
  const std::size_t bytes = values.size() * sizeof(double);
  const auto transfer = std::make_shared<Transfer>(bytes);
  copy_bytes(transfer->memory.data(), values.data(), bytes);
  Link::get().start_sum(transfer);
  Link::get().wait(transfer, what);
  copy_bytes(values.data(), transfer->memory.data(), bytes);
  return values;
}

inline void broadcast_bytes(void* data, std::size_t bytes, int sender, std::string_view what) {
  const auto transfer = std::make_shared<Transfer>();
  Link::get().start_broadcast(transfer, data, bytes, sender);
  Link::get().wait(transfer, what);
}

inline std::string broadcast_text(std::string text, int sender, std::string_view what) {
  std::size_t size = text.size();
  broadcast_bytes(&size, sizeof size, sender, what);
  text.resize(size);
  broadcast_bytes(text.data(), size, sender, what);
  return text;
}

/// For each rank, whether it says yes.
inline std::vector<bool> poll_ranks(bool yes, std::string_view what) {
  std::vector<double> votes(static_cast<std::size_t>(Link::get().size()));
  votes[static_cast<std::size_t>(Link::get().rank())] = yes ? 1 : 0;
  votes = sum_over_ranks(std::move(votes), what);
  return {votes.begin(), votes.end()};
}

inline int first_rank_of(const std::vector<bool>& votes) {
  const auto found = std::find(votes.begin(), votes.end(), true);
  return found == votes.end() ? -1 : static_cast<int>(found - votes.begin());
}

/// Runs an action without collectives. If it throws on some ranks, the others throw a `Kind` with the first's message.
template <class Kind = CancelledError> void all_or_none(std::string_view what, const std::function<void()>& action) {
  std::exception_ptr error;
  std::string message;
  try {
    action();
  } catch (const std::exception& thrown) {
    error = std::current_exception();
    message = thrown.what();
  }
  const int failed = first_rank_of(poll_ranks(error != nullptr, what));
  if (failed < 0) return;
  message = broadcast_text(std::move(message), failed, what);
  if (error) std::rethrow_exception(error);
  fail<Kind>("on rank ", failed, ": ", message);
}

/// Lines, which each end in a newline.
inline std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    lines.emplace_back(text.substr(0, end));
  return lines;
}

}  // namespace weft::detail
