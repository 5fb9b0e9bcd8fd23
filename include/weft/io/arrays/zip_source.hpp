#pragma once

#include <zip.h>

#include <cerrno>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Where libzip gets or puts bytes. Through this it uses weft's files, with their errors and their atomic replacement.
/// An exception cannot pass through C, so it waits here until libzip has returned.
class ZipSource {
 public:
  ZipSource() = default;
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;
  virtual ~ZipSource() = default;

  /// libzip's handle of this source, which must not outlive it.
  zip_source_t* make_handle() {
    zip_source_t* handle = zip_source_function_create(&dispatch, this, nullptr);
    if (handle == nullptr) fail<ResourceExhaustedError>("libzip cannot allocate a source");
    return handle;
  }

  void rethrow_failure() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 protected:
  /// Carries out one of the commands of `zip_source_function`, whose manual says what `data` holds for each.
  virtual zip_int64_t answer(zip_source_cmd_t command, std::span<char> data) = 0;

  static zip_int64_t report_size(std::span<char> data, std::uint64_t size) {
    auto* status = reinterpret_cast<zip_stat_t*>(data.data());
    status->size = size;
    status->valid |= ZIP_STAT_SIZE;
    return sizeof *status;
  }

  /// Moves `offset` as a command to seek asks, within `size` bytes.
  zip_int64_t seek(std::span<char> data, std::uint64_t& offset, std::uint64_t size) {
    const zip_int64_t target = zip_source_seek_compute_offset(offset, size, data.data(), data.size(), &error_);
    if (target < 0) return -1;
    offset = static_cast<std::uint64_t>(target);
    return 0;
  }

 private:
  static zip_int64_t dispatch(void* source, void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept {
    auto& self = *static_cast<ZipSource*>(source);
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&self.error_, data, size);
    try {
      return self.answer(command, {static_cast<char*>(data), size});
    } catch (...) {
      self.failure_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_READ, EIO);
      return -1;
    }
  }

  std::exception_ptr failure_;
  zip_error_t error_{};
};

struct DiscardZip {
  void operator()(zip_t* archive) const { zip_discard(archive); }
};

/// libzip calls an archive's sources while it frees it, so this must be declared after what they use.
using ZipArchive = std::unique_ptr<zip_t, DiscardZip>;

/// Gives libzip's code of the error, or 0.
inline int open_zip(ZipArchive& archive, ZipSource& source, int flags) {
  zip_source_t* const handle = source.make_handle();
  zip_error_t error{};
  archive.reset(zip_open_from_source(handle, flags, &error));
  if (archive) return ZIP_ER_OK;
  zip_source_free(handle);
  return zip_error_code_zip(&error);
}

inline int last_error_of(const ZipArchive& archive) { return zip_error_code_zip(zip_get_error(archive.get())); }

/// Throws the error that fits libzip's `code`.
[[noreturn]] inline void fail_zip(int code, const std::string& place) {
  switch (code) {
    case ZIP_ER_MEMORY: fail<ResourceExhaustedError>(place, "libzip is out of memory");
    case ZIP_ER_COMPNOTSUPP:
    case ZIP_ER_ENCRNOTSUPP:
    case ZIP_ER_NOPASSWD: fail<UnimplementedError>(place, "it is encrypted, or compressed otherwise than by deflate");
    case ZIP_ER_NOZIP: fail<DataLossError>(place, "the archive is cut short, or its end is damaged");
    case ZIP_ER_CRC: fail<DataLossError>(place, "the member's checksum is wrong");
    case ZIP_ER_EXISTS: fail<DataLossError>(place, "two members have the same name");
    default: fail<DataLossError>(place, "the archive is cut short or damaged (libzip's error ", code, ")");
  }
}

}  // namespace weft::detail
