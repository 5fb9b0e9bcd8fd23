#include <weft/checkpoint.hpp>

#include <filesystem>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(TrainingPage, "platforms: paths") {
  // [paths]
  const std::filesystem::path folder = u8"mes modèles";
  const std::string prefix = tf::train::Saver().save(session, folder / "model");
  // [paths]
  CHECK(prefix.starts_with("mes modèles"));
  CHECK(tf::train::checkpoint_exists(prefix));
}

}  // namespace test
