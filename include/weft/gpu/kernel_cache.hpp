#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "weft/core/warning.hpp"
#include "weft/io/encoding/crc32c.hpp"
#include "weft/io/encoding/farmhash.hpp"
#include "weft/io/file.hpp"
#include "weft/system/process.hpp"

namespace weft::detail::gpu {

/// Compiled kernels on disk. An entry is a line with the CRC-32C of the rest, the whole key, and the binary.
class KernelCache {
 public:
  /// WEFT_KERNEL_CACHE, or else a folder in the user's cache. It is empty if there is to be none.
  static std::string default_folder() {
    const std::string caches = user_cache_folder();
    return environment_variable("WEFT_KERNEL_CACHE").value_or(caches.empty() ? "" : join_path(caches, "weft/kernels"));
  }

  /// A binary is code that will be run, so a folder that anybody else can write is not used.
  explicit KernelCache(const std::string& folder) {
    if (folder.empty()) return;
    std::error_code ignored;
    if (std::filesystem::create_directories(checked_path(folder), ignored))
      std::filesystem::permissions(system_path(folder), std::filesystem::perms::owner_all, ignored);
    if (!is_folder(folder)) {
      warn(concat("compiled kernels are not kept, since the folder '", folder, "' cannot be made"));
    } else if (is_writable_by_others(folder)) {
      warn(concat("compiled kernels are not kept, since other users can write to '", folder, "'"));
    } else {
      folder_ = absolute_path(folder);
    }
  }

  /// The binary for a key, unless its entry is missing or damaged.
  std::optional<std::string> find(const std::string& key) const {
    if (folder_.empty()) return std::nullopt;
    try {
      const std::string entry = io::read_file(path_of(key));
      const std::string_view rest = std::string_view(entry).substr(entry.find('\n') + 1);
      if (!entry.starts_with(first_line(rest)) || !rest.starts_with(key + '\0')) return std::nullopt;
      return std::string(rest.substr(key.size() + 1));
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void add(const std::string& key, const std::string& binary) const {
    if (folder_.empty()) return;
    try {
      const std::string rest = key + '\0' + binary;
      io::write_file(path_of(key), first_line(rest) + rest);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a full disk only costs the next program some time
    }
  }

 private:
  static std::string first_line(std::string_view rest) { return concat(crc32c(rest), "\n"); }

  std::string path_of(const std::string& key) const {
    return join_path(folder_, concat(FarmHash::fingerprint(key), ".kernel"));
  }

  std::string folder_;
};

}  // namespace weft::detail::gpu
