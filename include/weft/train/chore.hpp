#pragma once

#include <atomic>
#include <chrono>

namespace weft::detail {

inline double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Times a job that is best done by the training thread, since then it falls between steps and takes no input away
/// from them. A background thread does it if that thread never comes by, or is a minute late.
class Chore {
 public:
  /// An interval of 0 is never due.
  Chore(double interval, bool starts_due) : interval_(interval), is_first_(starts_due) {}

  bool is_due() const { return interval_ > 0 && (is_first_ || clock_seconds() - last_ >= interval_); }
  bool is_overdue() const { return interval_ > 0 && clock_seconds() - last_ >= interval_ + (is_attended_ ? 60 : 0); }

  void note_attended() { is_attended_ = true; }
  void note_done() {
    last_ = clock_seconds();
    is_first_ = false;
  }

 private:
  double interval_;
  std::atomic<double> last_ = clock_seconds();
  std::atomic<bool> is_first_, is_attended_ = false;
};

}  // namespace weft::detail
