#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "weft/io/encoding/wire.hpp"
#include "weft/io/tfrecord.hpp"
#include "weft/system/process.hpp"
#include "weft/system/threads.hpp"

namespace weft::detail {

inline double seconds_since_epoch() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// A new event file, which any thread may append to. A thread of its own flushes what has waited too long.
class EventFile {
 public:
  EventFile(const std::string& folder, const std::string& suffix, std::size_t max_queue, double flush_secs)
      : file_(create(folder, suffix)), max_queue_(max_queue), patience_(flush_secs) {
    append(3, "brain.Event:2", 0);
    flush();
    timer_ = start_thread([this] { flush_on_time(); });
  }
  EventFile(const EventFile&) = delete;
  EventFile& operator=(const EventFile&) = delete;

  ~EventFile() {
    try {
      close();
    } catch (const Error& error) {
      warn(error.what());
    }
    timer_.join();
  }

  const std::string& path() const { return file_.path(); }

  /// Adds an Event whose field of this number holds `content`.
  void append(std::uint32_t field, std::string_view content, std::int64_t step) {
    const std::string head =
        WireWriter().add(1, seconds_since_epoch()).add(2, step).add_header(field, content.size()).bytes();
    const std::lock_guard lock(mutex_);
    report_timer_error();
    write_record(file_, head, content);
    if (++waiting_ >= max_queue_) flush_now();
    if (waiting_ == 1) changed_.notify_one();
  }

  void flush() {
    const std::lock_guard lock(mutex_);
    report_timer_error();
    if (!closed_) flush_now();
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
    report_timer_error();
    if (file_.is_open()) file_.sync();
    file_.close();
  }

 private:
  /// TensorBoard reads a folder's files in the order of their names, which start with the time.
  static OutputFile create(const std::string& folder, const std::string& suffix) {
    static std::atomic<std::uint64_t> serial{0};
    make_folders(folder);
    for (;;) {
      const std::string count = concat(1'000'000 + serial++ % 1'000'000).substr(1);
      const std::string name = concat("events.out.tfevents.", static_cast<std::int64_t>(seconds_since_epoch()), ".",
                                      file_name_of(host_name()), ".", process_number(), ".", count, suffix);
      if (!path_exists(join_path(folder, name))) return OutputFile({join_path(folder, name), File::Mode::create});
    }
  }

  void flush_now() {
    waiting_ = 0;
    file_.flush();
  }

  void report_timer_error() {
    if (timer_error_) std::rethrow_exception(std::exchange(timer_error_, nullptr));
  }

  void flush_on_time() {
    std::unique_lock lock(mutex_);
    while (!closed_) {
      changed_.wait(lock, [this] { return closed_ || waiting_ != 0; });
      if (changed_.wait_for(lock, patience_, [this] { return closed_; }) || waiting_ == 0) continue;
      try {
        flush_now();
      } catch (const Error&) {
        timer_error_ = std::current_exception();
      }
    }
  }

  OutputFile file_;
  std::size_t max_queue_, waiting_ = 0;
  std::chrono::duration<double> patience_;
  bool closed_ = false;
  std::exception_ptr timer_error_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread timer_;
};

}  // namespace weft::detail
