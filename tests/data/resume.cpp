#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <thread>
#include <weft/checkpoint.hpp>

#include <filesystem>
#include <optional>

#include "data/support.hpp"
#include "support/process.hpp"

namespace test::pipelines {

/// One run of a program that reads a dataset and has a Saver.
struct Program : Fresh {
  explicit Program(const Numbers& dataset) : iterator(dataset.make_initializable_iterator()) { initialize(); }

  tf::Variable<float> weight{1.F};
  data::Iterator<std::int64_t> iterator;
  tf::Tensor<std::int64_t> next = iterator.get_next();
  tf::train::Saver saver;
};

inline Numbers lengths_of(const Lines& lines) {
  return lines.map([](const std::string& line) { return std::ssize(line); });
}

inline Numbers counting_generator() {
  return data::from_generator([n = std::int64_t{0}]() mutable { return n < 9 ? std::optional(n++) : std::nullopt; });
}

inline Numbers random_stage(const Numbers& input, std::mt19937& random) {
  const auto size = static_cast<int>(1 + random() % 4);
  switch (random() % 10) {
    case 0: return input.shuffle(2 * size);
    case 1: return input.shuffle(size, {.seed = 3});
    case 2: return input.repeat(2);
    case 3: return input.skip(1).take(9 * size);
    case 4: return input.cache();
    case 5: return input.prefetch(size);
    case 6: return failing_at(input, size + 1, size);
    case 7: return input.batch(2).map([](const Longs& pair) { return 10 * pair.front() + pair.back(); });
    case 8: return data::zip(input, input.shuffle(3)).map([](const Longs& a, const Longs& b) { return a() + 2 * b(); });
    default: return input.ignore_errors();
  }
}

TEST_CASE_METHOD(Fresh, "any pipeline resumes from any place with the elements of an unbroken run") {
  const TemporaryFolder folder;
  tf::io::write_file(folder / "1.txt", "a\nbb\n\ndddd\n");
  tf::io::write_file(folder / "2.txt", "eeeee\nffffff");
  tf::io::write_file(folder / "rows.csv", "n\n1\n2\n3\n4.5\n5\n6\n");
  tf::io::TFRecordWriter writer(folder / "records", {tf::io::Compression::gzip});
  for (std::size_t size = 0; size < 8; ++size) writer.write(std::string(size, 'r'));
  writer.close();
  const std::vector<Numbers> sources{
      data::range(12), counting_generator(), lengths_of(data::TextLineDataset(data::list_files(folder / "*.txt"))),
      lengths_of(data::TFRecordDataset({folder / "missing", folder / "records"}, {tf::io::Compression::gzip})),
      data::CsvDataset<std::int64_t>(folder / "rows.csv")};

  const Warnings warnings;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const auto pipeline = [&] {
      std::mt19937 random(seed);
      Numbers dataset = sources[seed % sources.size()];
      for (int stage = 0; stage < 5; ++stage) dataset = random_stage(dataset, random);
      return dataset.repeat(2);
    };
    Program unbroken(pipeline());
    unbroken.session.run(unbroken.iterator.initializer());
    drain(unbroken.session, unbroken.next, static_cast<int>(seed % 13));
    const std::string path = unbroken.saver.save(unbroken.session, folder / "model");

    Program resumed(pipeline());
    resumed.saver.restore(resumed.session, path);
    CHECK(drain(resumed.session, resumed.next) == drain(unbroken.session, unbroken.next));
    for (Program* program : {&unbroken, &resumed}) program->session.run(program->iterator.initializer());
    CHECK(drain(resumed.session, resumed.next, 8) == drain(unbroken.session, unbroken.next, 8));
  }
  CHECK(Warnings::text.empty());
}

TEST_CASE_METHOD(Fresh, "a checkpoint holds what was fed, and which dataset was read") {
  const TemporaryFolder folder;
  const tf::Variable weight(1.F);
  const auto values = tf::placeholder<std::int64_t, None>("values");
  const auto iterator = data::Iterator<std::int64_t>::from_structure();
  iterator.make_initializer(data::range(9));
  const auto from_values = iterator.make_initializer(data::from_tensor_slices(values));
  const auto next = iterator.get_next();
  tf::train::Saver saver;
  initialize();
  session.run(from_values, {{values, {5, 6, 7}}});
  session.run(next);

  tf::Session resumed;
  saver.restore(resumed, saver.save(session, folder / "model"));
  CHECK(drain(resumed, next) == "6 7");
}

TEST_CASE_METHOD(TemporaryFolder, "a pipeline resumes after its folder has moved, but not on other files or stages") {
  for (const char* name : {"old/a", "new/a", "new/b"}) tf::io::write_file(*this / name, "1\n22\n333\n");
  const std::string path = [&] {
    Program first(lengths_of(data::TextLineDataset(*this / "old/a")));
    first.session.run(first.iterator.initializer());
    first.session.run(first.next);
    return first.saver.save(first.session, *this / "model");
  }();
  std::filesystem::remove_all(*this / "old");

  const auto resume = [&](const Numbers& dataset) {
    const Warnings warnings;
    Program program(dataset);
    program.saver.restore(program.session, path);
    return Warnings::text.empty() ? drain(program.session, program.next) : Warnings::text;
  };
  CHECK(resume(lengths_of(data::TextLineDataset(*this / "new/a"))) == "2 3");
  CHECK_THAT(resume(lengths_of(data::TextLineDataset(*this / "new/b"))),
             ContainsSubstring("'b' where the saved one had 'a'"));
  CHECK_THAT(resume(data::range(3).batch(2)), ContainsSubstring("'batch' where the saved one had 'map'"));
}

TEST_CASE_METHOD(TemporaryFolder, "paths that only a function opens may move too") {
  const auto sizes_in = [&](const std::string& folder) {
    for (const char* name : {"/a", "/bb"}) tf::io::write_file(*this / folder + name, name);
    return data::list_files(*this / folder + "/*", {.shuffle = false}).map([](const std::string& path) {
      return std::ssize(tf::io::read_file(path));
    });
  };
  Program first(sizes_in("old"));
  first.session.run(first.iterator.initializer());
  first.session.run(first.next);
  Program moved(sizes_in("new"));
  moved.saver.restore(moved.session, first.saver.save(first.session, *this / "model"));
  CHECK(drain(moved.session, moved.next) == "3");
}

TEST_CASE_METHOD(TemporaryFolder, "a save copies a shuffle buffer once") {
  const auto row = [](const Longs& /*index*/) { return Longs(xt::zeros<std::int64_t>({1 << 13})); };
  Program program(data::range(1000).map(row).shuffle(528));  // 33 MB, just past where a string doubles
  program.session.run(program.iterator.initializer());
  program.session.run(program.next);
  CHECK(extra_peak_mb([&] { program.saver.save(program.session, *this / "model"); }) < 45);
}

/// Has every kind of stage but the readers of files. tests/stored/iterator*.state is its place after 3 elements.
inline Numbers stored_pipeline() {
  const Numbers numbers = failing_at(data::range(12), 7, 2).shuffle(3).prefetch(3).ignore_errors().repeat(2);
  const auto sum = [](const Longs& a, const Longs& b) { return 100 * a() + b(); };
  return data::zip(numbers.skip(1), counting_generator().cache().repeat()).map(sum).batch(2).take(7);
}

TEST_CASE_METHOD(Fresh, "a stored iterator state opens, and one that is cut short is refused") {
  using tf::detail::IteratorState;
  const std::string saved =
      tf::io::read_file(stored_file(GENERATE("iterator.state", "iterator.v2.state", "iterator.v3.state")));
  const std::vector datasets{stage_of(stored_pipeline())};
  IteratorState state = IteratorState::restore(saved, datasets);
  std::string text;
  while (const auto element = state.next()) text += text_of((*element)[0].as<std::int64_t>());
  CHECK(text == "[906, 1107][808, 1000][1, 102][403, 304]");
  for (std::size_t size = 0; size < saved.size(); ++size)
    CHECK_THROWS_AS(IteratorState::restore(saved.substr(0, size), datasets), tf::DataLossError);
}

TEST_CASE_METHOD(TemporaryFolder, "a restore moves no iterator that reads other data") {
  for (const auto& [name, text] : {std::pair{"train/a", "1\n22\n333\n"}, {"test/a", "22\n1\n333\n"}})
    tf::io::write_file(*this / name, text);
  const auto slices = [](const Longs& values) { return data::from_tensor_slices(values); };
  const auto texts = [](const std::vector<std::string>& all) { return lengths_of(data::from_tensor_slices(all)); };
  const auto lines = [&](const char* name) { return lengths_of(data::TextLineDataset(*this / name)); };
  const auto from = [](std::int64_t start) {
    return data::from_generator([n = start]() mutable { return std::optional(n++); }).take(5);
  };
  const std::vector<std::pair<Numbers, Numbers>> pairs{
      {slices({1, 2, 3}), slices({1, 2, 4})},
      {slices({1, 2, 3}).cache(), slices({4, 5, 6}).cache()},
      {texts({"a cat/0", "a dog/1", "a hen/0"}), texts({"an elk/0", "an owl/1", "an ant/0"})},
      {data::range(5), data::range(5, 10)},
      {data::range(9).shard(2, 0), data::range(9).shard(2, 1)},
      {data::range(9).shuffle(9, {.seed = 1}).take(4), data::range(9).shuffle(9, {.seed = 2}).take(4)},
      {lines("train/a"), lines("test/a")},
      {lines("train/a").shuffle(9, {.seed = 1}), lines("test/a").shuffle(9, {.seed = 1})},
      {from(0), from(7)}};
  for (const auto& [training, evaluation] : pairs) {
    Program trainer(training);
    trainer.session.run(trainer.iterator.initializer());
    drain(trainer.session, trainer.next, 2);
    const std::string path = trainer.saver.save(trainer.session, *this / "model");

    const Warnings warnings;
    Program evaluator(evaluation);
    evaluator.session.run(evaluator.iterator.initializer());
    evaluator.saver.restore(evaluator.session, path);
    CHECK(drain(evaluator.session, evaluator.next) == elements(evaluation));
    CHECK_THAT(Warnings::text, ContainsSubstring("reads other data"));
  }
}

TEST_CASE_METHOD(Fresh, "a checkpoint never holds a position from the middle of a step") {
  const TemporaryFolder folder;
  const tf::Variable<std::int64_t> seen(std::int64_t{0}, {"seen"});
  const auto next = data::range(1'000'000'000).make_one_shot_iterator().get_next();
  const auto step = seen.assign(next + 1);
  const tf::train::Saver saver;
  initialize();
  std::atomic<bool> stop = false;
  std::thread trainer([&] {
    while (!stop) session.run(step);
  });
  for (int save = 0; save < 30; ++save) {
    tf::Session resumed;
    saver.restore(resumed, saver.save(session, folder / "model"));
    CHECK(resumed.run(seen)() == resumed.run(next)());
  }
  stop = true;
  trainer.join();
}

}  // namespace test::pipelines
