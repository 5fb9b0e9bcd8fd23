#include <weft/io/example.hpp>
#include <weft/io/tfrecord.hpp>

#include "records/support.hpp"
#include "support/files.hpp"
#include "support/test.hpp"

namespace test::records {

using Records = std::vector<std::string>;
using tf::io::Compression;
using tf::io::Example;

void write_records(const std::string& path, const Records& records, Compression compression = Compression::none) {
  tf::io::TFRecordWriter writer(path, {.compression = compression});
  for (const std::string& record : records) writer.write(record);
}

Records read_records(const std::string& path, const tf::io::TFRecordOptions& options = {}) {
  tf::io::TFRecordReader reader(path, options);
  Records records;
  while (auto record = reader.read()) records.push_back(*record);
  return records;
}

TEST_CASE("records round-trip, and a reader resumes from any offset") {
  const TemporaryFolder folder;
  std::mt19937 random(2);
  Records records;
  for (const std::size_t size : {0, 1, 70'000, 0, 300, 140'000, 5}) {
    for (char& byte : records.emplace_back(size, '\0')) byte = static_cast<char>(random());
  }
  for (const Compression compression : {Compression::none, Compression::gzip, Compression::zlib}) {
    write_records(folder / "file", records, compression);
    tf::io::TFRecordReader reader(folder / "file", {.compression = compression});
    std::vector<std::uint64_t> offsets;
    for (const std::string& record : records) {
      offsets.push_back(reader.offset());
      CHECK((reader.read() == record));
    }
    CHECK(!reader.read());
    for (const std::size_t i : {4, 0, 6, 2}) {
      reader.seek(offsets[i]);
      CHECK((reader.read() == records[i]));
    }
    CHECK_FAILS(DataLossError, "cannot go to offset", reader.seek(1'000'000));

    // Not every Windows can replace a file that is open.
    const std::string empty = folder / (tf::detail::is_windows ? "empty" : "file");
    write_records(empty, {}, compression);
    CHECK(read_records(empty, {.compression = compression}).empty());
  }
}

TEST_CASE("every cut and every changed byte of a record file gives its path and offset") {
  const TemporaryFolder folder;
  const std::string path = folder / "file", first = framed_record("first");
  const std::string whole = first + framed_record("second");
  for (std::size_t i = first.size() + 1; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& damaged : {whole.substr(0, i), changed}) {
      tf::io::write_file(path, damaged);
      tf::io::TFRecordReader reader(path);
      CHECK(reader.read() == "first");
      for (int attempt = 0; attempt < 2; ++attempt) CHECK_FAILS(DataLossError, path + ": at offset 21", reader.read());
    }
  }
  const std::string packed = tf::detail::compress(whole, Compression::gzip);
  for (std::size_t size = 1; size < packed.size(); ++size) {
    if (size == 10) continue;  // A header alone is a file that was flushed before its first record.
    tf::io::write_file(path, packed.substr(0, size));
    CHECK_FAILS(DataLossError, path + ": at offset", read_records(path, {.compression = Compression::gzip}));
  }
  CHECK_FAILS(DataLossError, "Compression::gzip", read_records(path));
}

TEST_CASE("a record over the limit is refused by readers and writers") {
  const TemporaryFolder folder;
  std::string header;
  tf::detail::append_fixed(header, std::uint64_t{1} << 60);
  tf::detail::append_fixed(header, tf::detail::masked(tf::detail::crc32c(header)));
  tf::io::write_file(folder / "file", header);
  CHECK_FAILS(ResourceExhaustedError, "record_bytes", read_records(folder / "file"));
  CHECK_FAILS(DataLossError, "cut short",
              read_records(folder / "file", {.limits = {.record_bytes = ~std::uint64_t{}}}));
  tf::io::TFRecordWriter writer(folder / "file", {.limits = {.record_bytes = 3}});
  CHECK_FAILS(ResourceExhaustedError, "record_bytes", writer.write("four"));
}

TEST_CASE("flushed records can be read, and a closed writer refuses more") {
  const TemporaryFolder folder;
  tf::io::TFRecordWriter writer(folder / "file", {.compression = Compression::gzip});
  writer.write("one");
  writer.flush();
  CHECK(tf::io::TFRecordReader(folder / "file", {.compression = Compression::gzip}).read() == "one");
  writer.close();
  writer.close();
  CHECK_FAILS(FailedPreconditionError, "closed", writer.write("two"));
}

TEST_CASE("an Example round-trips, and says what it lacks") {
  const auto example = Example().set_int64s("label", {-7}).set_floats("none", {}).set_bytes("path", {"cat.jpg", ""});
  CHECK(Example::parse(example.serialize()) == example);
  CHECK(example.floats("none").empty());
  CHECK_FAILS(NotFoundError, "no feature 'size', only [label, none, path]", example.int64s("size"));
  CHECK_FAILS(InvalidArgumentError, "'label' holds int64s, not floats", example.floats("label"));
  CHECK_FAILS(DataLossError, "Example: at offset", Example::parse(example.serialize().substr(0, 9)));

  // Two messages in a row are one, in which a later feature replaces an earlier.
  const Example merged = Example::parse(example.serialize() + Example().set_floats("label", {0.5}).serialize());
  CHECK(merged.floats("label") == std::vector{0.5F});
  CHECK(merged.contains("path"));
}

TEST_CASE("records that an earlier release wrote still open") {
  const Records records = read_records(stored_file("examples.tfrecords.gz"), {.compression = Compression::gzip});
  REQUIRE(records.size() == 2);
  CHECK(Example::parse(records[0]) ==
        Example().set_int64s("label", {7, -1}).set_floats("weight", {0.5}).set_bytes("path", {"cat.jpg"}));
  CHECK(records[1].empty());
}

TEST_CASE("a compressed record file may be flushed, empty or padded") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  std::mt19937 random(1);
  for (const Compression kind : {Compression::gzip, Compression::zlib}) {
    for (const int flush : {Z_SYNC_FLUSH, Z_PARTIAL_FLUSH}) {  // weft's and TensorFlow's
      tf::detail::Deflater deflater(kind);
      std::string bytes;
      for (Names records; records.size() < 20;) {
        tf::io::write_file(path, bytes);
        CHECK(read_records(path, {kind}) == records);
        bytes += deflater.shrink(framed_record(records.emplace_back(random() % 99, 'x')), flush);
      }
      tf::io::write_file(path, bytes + deflater.shrink("", Z_FINISH) + std::string(100'000, '\0'));
      CHECK(read_records(path, {kind}).size() == 20);
    }
  }
}

TEST_CASE("a record file takes the old one's place when it is flushed or closed, and not after an error") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  tf::io::TFRecordWriter(path).write("old");
  CHECK_FAILS(InvalidArgumentError, "bad input", {
    tf::io::TFRecordWriter writer(path);
    writer.write("half");
    tf::detail::fail("bad input");
  });
  CHECK(tf::detail::list_folder(folder.path()) == Names{"file"});
  tf::io::TFRecordWriter writer(path);
  writer.write("new");
  CHECK(read_records(path) == Names{"old"});
  writer.flush();
  CHECK(read_records(path) == Names{"new"});
  writer.write("more");
  writer.close();
  CHECK(read_records(path) == Names{"new", "more"});
}

}  // namespace test::records
