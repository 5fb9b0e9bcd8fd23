#include <weft/checkpoint.hpp>
#include <weft/graph_def.hpp>
#include <weft/io.hpp>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace test::records {

TEST_CASE("every reader names the format of a file that is not its own") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  const std::vector<std::function<void()>> readers{[&] { tf::io::read_safetensors(path); },
                                                   [&] { tf::io::read_npy(path); },
                                                   [&] { tf::io::read_npz(path); },
                                                   [&] { tf::io::read_idx(path); },
                                                   [&] { tf::io::read_csv(path); },
                                                   [&] { tf::io::read_graph(path); },
                                                   [&] { tf::io::TFRecordReader(path).read(); },
                                                   [&] { tf::image::read_image(path); },
                                                   [&] { tf::train::load_checkpoint(path); }};
  for (const auto& [start, format] :
       {std::pair{"\x89HDF\r\n\x1A\n", "HDF5"}, {"\x80\x04\x95", "pickle"}, {"%PDF-1.7", "PDF"}}) {
    tf::io::write_file(path, start + std::string(100, '\1'));
    for (const auto& read : readers) CHECK_THAT(message_of<tf::Error>(read), ContainsSubstring(format));
  }
  tf::io::write_npz(path, {{"w", 1}});
  CHECK_FAILS(DataLossError, "not a safetensors file, but a zip archive", readers[0]());
}

TEST_CASE_METHOD(Fresh, "a limit counts the memory that is used, and not the bytes that stand for it") {
  const TemporaryFolder folder;
  const tf::io::Limits limits{.decompressed_bytes = 10'000'000};
  const xt::xarray<std::uint8_t> bytes = xt::zeros<std::uint8_t>({2'000'000});
  tf::io::write_npz(folder / "narrow", {{"x", bytes}}, {.compressed = true});
  CHECK(tf::io::NpzFile(folder / "narrow", {limits}).read<float>("x").size() == bytes.size());
  CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes",
              tf::io::NpzFile(folder / "narrow", {limits}).read<double>("x"));

  std::string empty_nodes;
  for (int i = 0; i < 500'000; ++i) empty_nodes += std::string_view("\n\0", 2);
  CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes", tf::GraphDef::parse(empty_nodes, limits));

  tf::GraphDef def{{{"x", "Placeholder", {}, {{"dtype", tf::DType::float32}, {"shape", Shape{None}}}}}};
  for (int i = 0; i < 400; ++i) def.node.push_back({"u" + std::to_string(i), "Unpack", {"x"}, {{"num", 4096}}});
  const auto refuse = [&](const tf::io::Limits& given) {
    CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes",
                tf::import_graph_def(def, tf::standard_ops(), {.limits = given}));
  };
  refuse({.decompressed_bytes = 100'000});  // The importer's code is resident memory too, once it has run.
  CHECK(extra_peak_mb([&] { refuse(limits); }) < 10);
}

}  // namespace test::records
