// Files are streamed: a writer needs no memory for the file, and a reader none besides what it gives.
#include <weft/checkpoint.hpp>
#include <weft/io/npz.hpp>
#include <weft/summary/file_writer.hpp>

#include <xtensor/misc/xmanipulation.hpp>
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace test::streaming {

/// Above 32 MB glibc maps each block anew, so no memory that an earlier test has freed can hide a copy.
constexpr int megabytes = 36;
constexpr tf::Dim bytes = tf::Dim{megabytes} << 20;
constexpr double little = megabytes / 3.0;

struct Large : Fresh {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
};

TEST_CASE_METHOD(Large, "arrays are written in place and read once") {
  tf::io::NamedArrays arrays;
  const tf::io::AnyArray& array = arrays["x"] = {tf::DType::float32, {bytes / 4}};
  CHECK(extra_peak_mb([&] { tf::io::write_npy(path, array); }) < little);
  CHECK(extra_peak_mb([&] { tf::io::read_npy(path); }) < megabytes + little);
  for (const bool compressed : {false, true}) {
    CHECK(extra_peak_mb([&] { tf::io::write_npz(path, arrays, {compressed}); }) < little);
    CHECK(extra_peak_mb([&] { tf::io::read_npz(path); }) < megabytes + little);
  }
  CHECK(extra_peak_mb([&] { tf::io::write_safetensors(path, arrays); }) < little);
  CHECK(extra_peak_mb([&] { tf::io::read_safetensors(path); }) < megabytes + little);

  // Braces hold one copy.
  CHECK(extra_peak_mb([&] { tf::io::write_npz(path, {{"x", array}}); }) < megabytes + little);
  CHECK(extra_peak_mb([&] { tf::io::write_safetensors(path, {{"x", array}}); }) < megabytes + little);
}

TEST_CASE_METHOD(Large, "strings are padded one at a time for NumPy") {
  std::vector<std::string> strings(megabytes << 4);
  strings[0].assign(1 << 16, '\xFF');
  CHECK(extra_peak_mb([&] { tf::io::write_npy(path, strings); }) < little);
}

TEST_CASE_METHOD(Large, "a restore reads only the tensors that it uses") {
  const tf::Variable kernel(Floats{{0, 0}}, {.name = "dense/kernel"});
  tf::io::write_safetensors(
      path, {{"unused", {tf::DType::uint8, {bytes}}}, {"fc.weight", Floats(xt::transpose(Floats{{1, 2}}))}});
  const tf::train::SafetensorsOptions options{.layout = tf::io::TorchLayout().linear("fc", "dense")};
  CHECK(extra_peak_mb([&] { tf::train::restore_safetensors(session, path, options); }) < little);
  CHECK(near(session.run(kernel), {{1, 2}}));
}

TEST_CASE_METHOD(Large, "a checkpoint's strings are written in place and read once") {
  tf::detail::CheckpointContents contents;
  (contents.tensors["text"] = {tf::DType::string, {2}}).values<std::string>()[1].assign(bytes, 'x');
  CHECK(extra_peak_mb([&] { tf::detail::CheckpointFolder(folder.path()).write(path, contents, {path}); }) < little);
  CHECK(extra_peak_mb([&] { tf::train::load_variable(path, "text"); }) < megabytes + little);
}

TEST_CASE_METHOD(Large, "records and events are written in place") {
  const std::string record(bytes, 'x');
  tf::io::TFRecordWriter writer(path);
  CHECK(extra_peak_mb([&] { writer.write(record); }) < little);
  tf::detail::EventFile events(folder.path(), "", 1, 1);
  CHECK(extra_peak_mb([&] { events.append(4, record, 0); }) < little);
}

}  // namespace test::streaming
