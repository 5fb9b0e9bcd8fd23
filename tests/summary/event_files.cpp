#include <weft/summary.hpp>

#include <filesystem>
#include <set>
#include <thread>

#include "records/support.hpp"
#include "support/files.hpp"
#include "support/test.hpp"

namespace test::event_files {
namespace {

std::vector<tf::summary::Event> events_of(const std::string& path) {
  std::vector<tf::summary::Event> events;
  for (const auto& event : tf::train::summary_iterator(path)) events.push_back(event);
  return events;
}

}  // namespace

TEST_CASE_METHOD(Fresh, "a writer logs a graph, summaries and plain numbers", "[summary]") {
  const TemporaryFolder folder;
  const auto summary = tf::summary::scalar("loss", 2.5);
  tf::summary::FileWriter writer(folder / "a/b", graph, {.filename_suffix = ".mine"});
  writer.add_summary(session.run(summary), 7);
  writer.add_scalar("speed", 3, std::int64_t{1} << 40U);
  CHECK_FAILS(InvalidArgumentError, "not a summary", writer.add_summary("words"));
  writer.close();
  CHECK_FAILS(FailedPreconditionError, "closed", writer.add_scalar("late", 1));

  CHECK(writer.path().ends_with(".mine"));
  const auto events = events_of(writer.path());
  REQUIRE(events.size() == 4);
  CHECK(events[0].file_version == "brain.Event:2");
  CHECK(tf::GraphDef::parse(events[1].graph_def.value()) == tf::as_graph_def(graph));
  CHECK((events[2].step == 7 && events[2].summary.at(0).simple_value == 2.5F));
  CHECK((events[3].step == std::int64_t{1} << 40U && events[3].summary.at(0).tag == "speed"));

  CHECK(tf::summary::FileWriter(folder / "a/b").path() != writer.path());
  CHECK_FAILS(InvalidArgumentError, "filename_suffix",
              tf::summary::FileWriter(folder.path(), {.filename_suffix = "/../x"}));
  CHECK_FAILS(InvalidArgumentError, "flush_secs", tf::summary::FileWriter(folder.path(), {.flush_secs = nan}));
  CHECK_FAILS(FailedPreconditionError, writer.path(), tf::summary::FileWriter(writer.path()));
}

TEST_CASE("events are written when enough wait, or on time", "[summary]") {
  const TemporaryFolder folder;
  tf::summary::FileWriter counted(folder.path(), {.max_queue = 2, .flush_secs = inf});
  counted.add_scalar("x", 1);
  CHECK(events_of(counted.path()).size() == 1);
  counted.add_scalar("x", 2);
  CHECK(events_of(counted.path()).size() == 3);

  tf::summary::FileWriter timed(folder.path(), {.flush_secs = 0.01});
  for (int round = 0; round < 2; ++round) {
    const auto size = std::filesystem::file_size(timed.path());
    timed.add_scalar("x", round);
    for (int i = 0; i < 60'000 && std::filesystem::file_size(timed.path()) == size; ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    CHECK(std::filesystem::file_size(timed.path()) > size);
  }
}

TEST_CASE("threads share a writer", "[summary]") {
  const TemporaryFolder folder;
  std::string path;
  {
    tf::summary::FileWriter writer(folder.path(), {.flush_secs = 0});
    path = writer.path();
    const auto write = [&](int first) {
      for (int step = first; step <= 400; step += 2) writer.add_scalar("x", step, step);
    };
    std::thread other(write, 1);
    write(2);
    other.join();
  }
  std::set<std::int64_t> steps;
  for (const auto& event : events_of(path)) steps.insert(event.step);
  CHECK(steps.size() == 401);
}

TEST_CASE_METHOD(Fresh, "a drawn graph ties loops to their bodies", "[summary]") {
  using F = tf::Tensor<float>;
  const F x = tf::placeholder<float>({None, 3}, "x");
  const F sums =
      tf::scan([](F sum, F row) { return F(tf::multiply(sum, row, "product")); }, x, F(tf::ones({3}, "start")));
  tf::gradients(sums, x);
  tf::constant(Floats(xt::zeros<float>({100})), "large");

  std::map<std::string, tf::NodeDef> nodes;
  for (const tf::NodeDef& node : tf::as_graph_def().node) nodes[node.name] = node;
  CHECK(nodes.size() == graph.get_operations().size());
  CHECK(nodes["x"].attr["_output_shapes"].as<std::vector<Shape>>() == std::vector{Shape{None, 3}});
  CHECK(nodes["x"].attr["dtype"].as<tf::DType>() == tf::DType::float32);
  CHECK(!nodes["large"].attr.contains("value"));
  CHECK(nodes["scan"].input == std::vector<std::string>{"start", "x", "scan/product"});
  CHECK(nodes[nodes["scan/product"].input.at(1)].input == std::vector<std::string>{"x"});
}

TEST_CASE("a damaged event file gives its path and offset", "[summary]") {
  const TemporaryFolder folder;
  const std::string whole = tf::io::read_file(stored_file("events.out.tfevents.first"));
  tf::io::write_file(folder / "cut", whole.substr(0, whole.size() - 1));
  CHECK_FAILS(DataLossError, "cut: at offset", events_of(folder / "cut"));
  tf::io::write_file(folder / "other", framed_record("\x0A\x05"));
  CHECK_FAILS(DataLossError, "other: at offset 14", events_of(folder / "other"));
}

TEST_CASE("an event file of the first release opens whole", "[summary]") {
  const auto events = events_of(stored_file("events.out.tfevents.first"));
  REQUIRE(events.size() == 3);
  CHECK(tf::GraphDef::parse(events[1].graph_def.value()).node.back().op == "MergeSummary");
  const auto& values = events[2].summary;
  REQUIRE(values.size() == 4);
  CHECK(values[0].simple_value == 1.5F);
  CHECK(values[1].histo->sum == 6);
  CHECK(values[2].image->width == 2);
  CHECK(values[3].tensor->as<std::string>()() == "```\nhello\n```");
}

}  // namespace test::event_files
