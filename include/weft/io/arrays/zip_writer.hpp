#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "weft/io/arrays/npy_contents.hpp"
#include "weft/io/arrays/zip_source.hpp"

namespace weft::detail {

/// Writes .npy files as the members of a zip archive. libzip pulls their bytes through in blocks, during `commit`.
class ZipWriter final : ZipSource {
 public:
  explicit ZipWriter(std::string path) : path_(std::move(path)) {
    if (const int code = open_zip(archive_, *this, ZIP_CREATE | ZIP_TRUNCATE)) fail_zip(code, path_ + ": ");
  }

  void add(const std::string& name, NpyContents contents, bool compresses) {
    // NumPy's level, where libzip's default is the slowest. With a fixed date, equal arrays give equal files.
    constexpr zip_uint32_t level = 6;
    constexpr zip_uint16_t first_day_of_1980 = 0x21;
    zip_t* const archive = archive_.get();
    zip_source_t* const handle = members_.emplace_back(std::move(contents)).make_handle();
    const zip_int64_t added = zip_file_add(archive, name.c_str(), handle, ZIP_FL_ENC_UTF_8);
    if (added < 0) zip_source_free(handle);
    const auto index = static_cast<zip_uint64_t>(added);
    require(added >= 0 && zip_file_set_dostime(archive, index, 0, first_day_of_1980, 0) == 0 &&
            zip_set_file_compression(archive, index, compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                     compresses ? level : 0) == 0);
  }

  void commit() {
    file_ = AtomicFile::at(path_);
    if (members_.empty()) {
      file_->write(std::string("PK\5\6").append(18, '\0'));  // libzip writes no empty archive, which NumPy does.
    } else {
      require(zip_close(archive_.get()) == 0);
      std::ignore = archive_.release();  // Closing has freed it.
    }
    file_->commit();
  }

 private:
  class Member final : public ZipSource {
   public:
    explicit Member(NpyContents contents) : contents_(std::move(contents)), size_(contents_.size()) {}

   private:
    zip_int64_t answer(zip_source_cmd_t command, std::span<char> data) override {
      if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
      if (command == ZIP_SOURCE_STAT) return report_size(data, size_);
      if (command != ZIP_SOURCE_READ) return 0;
      if (ready_.empty()) ready_ = contents_.next();
      const std::size_t count = ready_.copy(data.data(), data.size());
      ready_.remove_prefix(count);
      return static_cast<zip_int64_t>(count);
    }

    NpyContents contents_;
    std::uint64_t size_;
    std::string_view ready_;
  };

  void require(bool has_succeeded) {
    if (has_succeeded) return;
    rethrow_failure();
    for (Member& member : members_) member.rethrow_failure();
    fail_zip(last_error_of(archive_), path_ + ": ");
  }

  zip_int64_t answer(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return report_size(data, 0);  // The old file is replaced, not extended.
      case ZIP_SOURCE_TELL_WRITE: return static_cast<zip_int64_t>(offset_);
      case ZIP_SOURCE_SEEK_WRITE:
        if (seek(data, offset_, size_) != 0) return -1;
        file_->seek(offset_);
        return 0;
      case ZIP_SOURCE_WRITE:
        file_->write(view_of(data));
        size_ = std::max(size_, offset_ += data.size());
        return std::ssize(data);
      default: return 0;
    }
  }

  std::string path_;
  std::unique_ptr<AtomicFile> file_;
  std::uint64_t offset_ = 0, size_ = 0;
  std::deque<Member> members_;
  ZipArchive archive_;
};

}  // namespace weft::detail
