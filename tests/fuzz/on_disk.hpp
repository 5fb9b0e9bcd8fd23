// For the fuzz targets of readers that take a path.
#pragma once

#include <weft/io/file.hpp>

#include <cstdlib>
#include <set>
#include <string>
#include <string_view>

namespace fuzz {

/// Writes a file of this process, which goes at its exit, and gives its path. Paths differ only in `suffix`.
inline std::string on_disk(std::string_view bytes, const std::string& suffix = "") {
  static struct Files {
    ~Files() {
      for (const std::string& path : paths) ::unlink(path.c_str());
    }
    std::set<std::string> paths;
  } files;
  const char* folder = std::getenv("TMPDIR");
  std::string path = weft::detail::concat(folder != nullptr ? folder : "/tmp", "/weft-fuzz-", ::getpid(), suffix);
  files.paths.insert(path);
  ::unlink(path.c_str());  // Truncating would make some file systems wait for the disk.
  weft::detail::OutputFile file(path, O_EXCL);
  file.write(bytes);
  file.close();
  return path;
}

}  // namespace fuzz
