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
  ~TemporaryFolder() { remove(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string path() const { return path_.generic_string(); }
  std::string operator/(const std::string& name) const { return path() + '/' + name; }

 private:
  // MinGW's `remove_all` never ends while a file is open.
  static void remove(const std::filesystem::path& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(std::filesystem::symlink_status(path, ignored))) {
      for (const auto& entry : std::filesystem::directory_iterator(path, ignored)) remove(entry);
    }
    std::filesystem::remove(path, ignored);
  }

  std::filesystem::path path_;
};

/// Goes back to the present working directory at its end.
class WorkingDirectory {
 public:
  explicit WorkingDirectory(const std::filesystem::path& folder) { std::filesystem::current_path(folder); }
  ~WorkingDirectory() { std::filesystem::current_path(before_); }
  WorkingDirectory(const WorkingDirectory&) = delete;
  WorkingDirectory& operator=(const WorkingDirectory&) = delete;

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

/// A file that TensorFlow wrote.
inline std::string reference_file(const std::string& name) { return WEFT_TEST_DIR "/reference/data/files/" + name; }

/// A file that a release of weft wrote, which every later one must open.
inline std::string stored_file(const std::string& name) { return WEFT_TEST_DIR "/stored/" + name; }

}  // namespace test
