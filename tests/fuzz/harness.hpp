// What the fuzz targets share.
#pragma once

#include <weft/io/file.hpp>
#include <weft/io/limits.hpp>
#include <weft/system/process.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

namespace fuzz {

/// Low enough for a small input to reach them.
inline constexpr weft::io::Limits limits{
    .record_bytes = 1U << 16U, .decompressed_bytes = 1U << 18U, .pixels = 1U << 14U, .nesting = 10};

/// Gives the input to each parser, which may refuse it with one of weft's errors and in no other way.
inline int offer(const std::uint8_t* data, std::size_t size,
                 std::initializer_list<void (*)(std::string_view)> parsers) {
  for (const auto parse : parsers) {
    try {
      parse({reinterpret_cast<const char*>(data), size});
    } catch (const weft::Error&) {
      continue;
    }
  }
  return 0;
}

/// Writes a file of this process, which goes at its exit, and gives its path. Paths differ only in `suffix`.
inline std::string on_disk(std::string_view bytes, const std::string& suffix = "") {
  static struct Files {
    ~Files() {
      for (const std::string& path : paths) ::unlink(path.c_str());
    }
    std::set<std::string> paths;
  } files;
  const char* folder = std::getenv("TMPDIR");
  std::string path =
      weft::detail::concat(folder != nullptr ? folder : "/tmp", "/weft-fuzz-", weft::detail::process_number(), suffix);
  files.paths.insert(path);
  ::unlink(path.c_str());  // Truncating would make some file systems wait for the disk.
  weft::detail::OutputFile file({path, weft::detail::File::Mode::create});
  file.write(bytes);
  file.close();
  return path;
}

}  // namespace fuzz
