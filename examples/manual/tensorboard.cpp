#include <weft/summary.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(TrainingPage, "tensorboard: writing and reading") {
  const double speed = 1000;
  // [write]
  tf::summary::scalar("loss", loss);
  tf::summary::histogram("weight", weight);
  const auto summaries = tf::summary::merge_all();

  tf::summary::FileWriter writer("runs/train", session.graph());
  for (int step = 0; step < 3; ++step) {
    const auto [logged, done] = session.run(std::tuple{summaries, train});
    writer.add_summary(logged, step);
    writer.add_scalar("images per second", speed, step);  // a plain number, without the graph
  }
  // [write]
  writer.close();

  std::vector<double> losses;
  // [read]
  for (const auto& event : tf::train::summary_iterator(writer.path())) {
    for (const auto& value : event.summary)
      if (value.tag == "loss") losses.push_back(*value.simple_value);
  }
  // [read]
  CHECK(losses == std::vector{9.0, 2.25, 0.5625});
}

}  // namespace test
