#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>

#include "weft/io/arrays/byte_source.hpp"
#include "weft/io/arrays/zip_source.hpp"

namespace weft::detail {

/// The members of a zip archive. A member's name is only ever a key, and never becomes a path.
class ZipReader final : ZipSource {
 public:
  ZipReader(InputFile file, const io::Limits& limits)
      : file_(std::move(file)), size_(file_.size()), directory_limit_(limits.record_bytes) {
    // No checksum covers a member's name, but it is stored twice, and ZIP_CHECKCONS compares the two.
    const int code = size_ == 0 ? ZIP_ER_NOZIP : open_zip(archive_, *this, ZIP_RDONLY | ZIP_CHECKCONS);
    if (code == ZIP_ER_OK) return;
    const std::string first = file_.first_bytes();
    if (first.size() > 1 && !first.starts_with("PK"))
      fail<DataLossError>("at offset 0: ", not_a("a zip archive", first));
    refuse_here(code);
  }

  std::uint64_t file_size() const { return size_; }
  std::uint64_t count() const { return static_cast<std::uint64_t>(zip_get_num_entries(archive_.get(), 0)); }

  zip_stat_t status(std::uint64_t index) {
    zip_stat_t found;
    if (zip_stat_index(archive_.get(), index, ZIP_FL_ENC_RAW, &found) != 0) refuse_here(last_error_of(archive_));
    return found;
  }

  /// Calls `read` with a member's bytes, whose checksum is checked at their end. Threads take turns.
  template <class Read> auto read_member(std::uint64_t index, const io::Limits& limits, const Read& read) {
    const std::lock_guard lock(mutex_);
    const zip_stat_t entry = status(index);
    // NumPy uses no other method, and those that libzip may know have no bound on their memory.
    const bool is_compressed = entry.comp_method != ZIP_CM_STORE;
    if (is_compressed && entry.comp_method != ZIP_CM_DEFLATE) refuse_here(ZIP_ER_COMPNOTSUPP);
    const std::unique_ptr<zip_file_t, Close> member(zip_fopen_index(archive_.get(), index, 0));
    if (!member) refuse_here(last_error_of(archive_));

    const std::uint64_t most =
        std::min<std::uint64_t>(entry.comp_size, size_) * (is_compressed ? best_deflate_ratio : 1);
    ByteSource source([&](std::string& out, std::size_t wanted) { return append(*member, out, wanted); },
                      std::min<std::uint64_t>(entry.size, most), is_compressed, limits);
    return read(source);
  }

 private:
  struct Close {
    void operator()(zip_file_t* member) const { zip_fclose(member); }
  };

  [[noreturn]] void refuse_here(int code) {
    rethrow_failure();
    fail_zip(code, concat("at offset ", last_read_, ": "));
  }

  /// `out` only grows as the bytes arrive. Gives false if the member ends first.
  bool append(zip_file_t& member, std::string& out, std::size_t count) {
    while (count != 0) {
      const std::size_t before = out.size();
      out.resize(before + std::min(count, file_block_bytes));
      const zip_int64_t got = zip_fread(&member, out.data() + before, out.size() - before);
      if (got < 0) refuse_here(zip_error_code_zip(zip_file_get_error(&member)));
      out.resize(before + static_cast<std::size_t>(got));
      if (got == 0) return false;
      count -= static_cast<std::size_t>(got);
    }
    return true;
  }

  zip_int64_t answer(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT: return report_size(data, size_);
      case ZIP_SOURCE_SEEK: return seek(data, offset_, size_);
      case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(offset_);
      case ZIP_SOURCE_READ: return static_cast<zip_int64_t>(read_some(data));
      default: return 0;
    }
  }

  std::size_t read_some(std::span<char> out) {
    const std::size_t count = std::min<std::uint64_t>(out.size(), size_ - offset_);
    if (!archive_) {
      // libzip keeps the directory that it reads. To find that, it first reads the archive's last 64 kB.
      constexpr std::uint64_t searched = std::uint64_t{1} << 17;
      directory_bytes_ += count;
      check_limit("the size of the archive's directory so far", directory_bytes_ - std::min(directory_bytes_, searched),
                  directory_limit_, "record_bytes");
    }
    file_.read_at(offset_, out.data(), count);
    last_read_ = std::exchange(offset_, offset_ + count);
    return count;
  }

  InputFile file_;
  std::uint64_t size_, directory_limit_, directory_bytes_ = 0, offset_ = 0, last_read_ = 0;
  std::mutex mutex_;
  ZipArchive archive_;
};

}  // namespace weft::detail
