#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <system_error>

namespace test {

/// A new, empty folder that goes with its owner.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::random_device random;
    do {
      path_ = std::filesystem::temp_directory_path() / ("weft-test-" + std::to_string(random()));
    } while (!std::filesystem::create_directory(path_));
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string path() const { return path_.string(); }
  std::string operator/(const std::string& name) const { return (path_ / name).string(); }

 private:
  std::filesystem::path path_;
};

/// A file that TensorFlow wrote.
inline std::string reference_file(const std::string& name) { return WEFT_TEST_DIR "/reference/data/files/" + name; }

/// A file that a release of weft wrote, which every later one must open.
inline std::string stored_file(const std::string& name) { return WEFT_TEST_DIR "/stored/" + name; }

}  // namespace test
