#include <fstream>

#include "checkpoint/support.hpp"

namespace test::checkpoints {

using tf::detail::WireWriter;

/// A checkpoint with one tensor "x", whose entry is given but for its place and checksum.
void write_entry(const std::string& prefix, WireWriter entry, const std::string& data,
                 const WireWriter& header = WireWriter().add(1, 1)) {
  entry.add(5, data.size()).add_fixed32(6, tf::detail::masked(tf::detail::crc32c(data)));
  tf::io::write_file(prefix + ".index", tf::detail::TableWriter::write({{"", header.bytes()}, {"x", entry.bytes()}}));
  tf::io::write_file(prefix + ".data-00000-of-00001", data);
}

WireWriter entry_of(int dtype, const std::vector<tf::Dim>& sizes) {
  WireWriter shape;
  for (const tf::Dim size : sizes) shape.add(2, WireWriter().add(1, size));
  return WireWriter().add(1, dtype).add(2, shape);
}

TEST_CASE_METHOD(Saving, "a checkpoint round-trips every dtype") {
  NamedArrays tensors = sample_arrays();
  tensors["words"] = Names{"", std::string(300, '\0'), "b"};
  tensors["no words"] = Names{};
  write_checkpoint(prefix, tensors);
  CHECK(read_checkpoint(prefix) == tensors);
  CHECK(tf::train::load_variable(folder.path(), "sizes:0") == tensors["sizes"]);
  CHECK(tf::train::list_variables(prefix)[2] == std::pair<std::string, Shape>{"empty", {0, 3}});
  CHECK_FAILS(NotFoundError, "has no tensor 'w'", tf::train::load_variable(prefix, "w"));
  CHECK_FAILS(NotFoundError, "give a prefix", tf::train::load_checkpoint(prefix + ".index"));
}

TEST_CASE("a table round-trips in any number of blocks") {
  std::map<std::string, std::string> entries;
  for (int i = 0; i < 100; ++i) entries[tf::detail::concat("layer_", i / 7, "/w", i)] = std::string(i % 5, 'v');
  for (const std::size_t block_bytes : {1, 400, 100'000}) {
    std::map<std::string, std::string> found;
    tf::detail::TableReader(tf::detail::TableWriter::write(entries, block_bytes), {})
        .for_each([&](const std::string& key, tf::detail::ByteReader value) { found[key] = value.rest(); });
    CHECK(found == entries);
  }
}

TEST_CASE("Snappy's literals and three kinds of copy expand") {
  using namespace std::string_literals;
  const auto expand = [](const std::string& bytes, const tf::io::Limits& limits = {}) {
    return tf::detail::snappy_decompress(tf::detail::ByteReader(bytes), limits);
  };
  const std::string packed = "\x0E\x04"s + "ab" + "\x05\x02" + "\xF0\x00z"s + "\x0A\x08\x00"s + "\x0B\x01\0\0\0"s;
  CHECK(expand(packed) == "abababazabaaaa");
  CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes", expand(packed, {.decompressed_bytes = 13}));
  CHECK_FAILS(DataLossError, "stated size", expand(packed + "\x05\x02"));
  CHECK_FAILS(DataLossError, "damaged", expand("\x05\x05\x02"));
}

TEST_CASE_METHOD(Saving, "no cut or changed byte of a checkpoint is misread") {
  NamedArrays tensors{{"a", Floats{1, 2}}, {"b", Names{"x", "yz"}}};
  write_checkpoint(prefix, tensors);
  for (const std::string& path : {prefix + ".index", prefix + ".data-00000-of-00001"}) {
    const std::string whole = tf::io::read_file(path);
    const auto put = [&](const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; };
    for (std::size_t i = 0; i < whole.size(); ++i) {
      put(whole.substr(0, i));
      CHECK_FAILS(DataLossError, path + ": at offset", read_checkpoint(prefix));
      put(std::string(whole).replace(i, 1, 1, static_cast<char>(whole[i] ^ 4)));
      try {
        const NamedArrays found = read_checkpoint(prefix);
        CHECK(found == tensors);  // Nothing reads the padding.
      } catch (const tf::DataLossError& error) {
        CHECK_THAT(error.what(), ContainsSubstring(path + ": at offset"));
      }
    }
    put(whole);
  }
}

TEST_CASE_METHOD(Saving, "narrow dtypes are widened, and what weft cannot hold is named") {
  const auto read = [&] { return tf::train::load_variable(prefix, "x"); };
  const std::array<std::uint16_t, 5> halves{0x3C00, 0xC100, 0x0001, 0x7C00, 0x7E00};
  write_entry(prefix, entry_of(19, {5}), std::string(tf::detail::view_of(std::span(halves))));
  CHECK(near(read().as<float>(), {1, -2.5, 0x1p-24, inf, nan}, 0));
  CHECK(tf::train::CheckpointReader(prefix).get_variable_to_dtype_map().at("x") == "float16");
  write_entry(prefix, entry_of(6, {}), "\xFE");
  CHECK(read() == AnyArray(-2));

  write_entry(prefix, entry_of(8, {}), "12345678");
  CHECK_FAILS(UnimplementedError, "cannot hold its dtype, complex64", read());
  write_entry(prefix, entry_of(4, std::vector<tf::Dim>(9, 1)), "1");
  CHECK_FAILS(UnimplementedError, "more than 8 axes", read());
  write_entry(prefix, entry_of(4, {}), "1", WireWriter().add(1, 1).add(3, WireWriter().add(2, 2)));
  CHECK_FAILS(UnimplementedError, "version 2", read());
}

TEST_CASE_METHOD(Saving, "sizes that a checkpoint only claims are never allocated") {
  for (const int dtype : {1, 7}) {
    write_entry(prefix, entry_of(dtype, {tf::Dim{1} << 50}), "1234");
    CHECK_FAILS(DataLossError, "at offset", read_checkpoint(prefix));
  }
  write_entry(prefix, entry_of(1, {tf::Dim{1} << 40, tf::Dim{1} << 40}), "");
  CHECK_FAILS(DataLossError, "no tensor can have the shape", read_checkpoint(prefix));
  write_entry(prefix, entry_of(1, {}).add(3, 1), "1234");
  CHECK_FAILS(DataLossError, "shard 1 of 1", read_checkpoint(prefix));
  CHECK_FAILS(ResourceExhaustedError, "record_bytes", tf::train::CheckpointReader(prefix, {.record_bytes = 10}));
}

TEST_CASE_METHOD(Saving, "the state file holds any name, and leads only into its folder") {
  const auto latest_for = [&](const std::string& text) {
    tf::io::write_file(folder / "checkpoint", text);
    return tf::train::get_checkpoint_state(folder.path()).value().model_checkpoint_path;
  };
  const std::string name = std::string(tf::detail::is_windows ? "a \"b\"" : "a \"b\"\\") + "\n\u00e9" + "7";
  CHECK(latest_for(tf::detail::state_text({name, {name}})) == folder / name);
  CHECK(latest_for("# mine\r\nlast_preserved_timestamp: 1.5 model_checkpoint_path : 'a/\\x41\\''") == folder / "a/A'");
  for (const std::string path : {"../m", "a/../../m"}) {
    CHECK_FAILS(FailedPreconditionError, "outside this folder", latest_for("model_checkpoint_path: \"" + path + '"'));
  }
  CHECK(latest_for("model_checkpoint_path: \"/moved/away/m\"") == prefix);
  const CaughtWarnings warnings;
  CHECK(!tf::train::latest_checkpoint(folder.path()));
  CHECK_THAT(CaughtWarnings::text, ContainsSubstring("no .index"));
  for (const std::string text : {"", "model_checkpoint_path: \"m", "model_checkpoint_path: m", "x: \"C:\\Users\""}) {
    CHECK_FAILS(DataLossError, folder / "checkpoint: at offset", latest_for(text));
  }
}

}  // namespace test::checkpoints
