#include <weft/io/any_array.hpp>
#include <weft/io/encoding/crc32c.hpp>
#include <weft/io/encoding/wire.hpp>
#include <weft/io/files/stream.hpp>
#include "support/process.hpp"

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::records {

using Names = std::vector<std::string>;
using tf::io::Compression;

TEST_CASE("write_file makes folders, replaces whole files, and keeps links and permissions") {
  const TemporaryFolder folder;
  const std::string path = folder / "a/b/file", large(200'000, 'x');
  tf::io::write_file(path, large);
  CHECK(tf::io::read_file(path) == large);

#ifdef _WIN32
  tf::io::write_file(path, "");
#else
  namespace fs = std::filesystem;
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder / "link");
  tf::io::write_file(folder / "link", "");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(tf::io::read_file(path).empty());
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
#endif

  tf::detail::AtomicFile(path).write(large);
  CHECK(tf::io::read_file(path).empty());
  CHECK(tf::detail::list_folder(folder / "a/b") == Names{"file"});
}

TEST_CASE("errors of files have a type and name the path") {
  const TemporaryFolder folder;
  CHECK_FAILS(NotFoundError, folder / "none", tf::io::read_file(folder / "none"));
  CHECK_FAILS(FailedPreconditionError, folder.path(), tf::io::read_file(folder.path()));
  CHECK_FAILS(FailedPreconditionError, folder.path(), tf::io::write_file(folder.path(), "x"));
  CHECK_FAILS(InvalidArgumentError, "zero byte", tf::io::write_file(folder / "a" + '\0' + "b", "x"));
  CHECK(!tf::detail::path_exists(folder / "." + '\0' + "b"));
  CHECK(tf::detail::list_folder(folder.path()).empty());
}

TEST_CASE("crc32c gives the values of RFC 3720, however the bytes are split") {
  CHECK(tf::detail::crc32c(std::string(32, '\0')) == 0x8A9136AA);
  CHECK(tf::detail::crc32c(std::string(32, '\xFF')) == 0x62A8AB43);
  const std::string_view text = "123456789";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    CHECK(tf::detail::crc32c(text.substr(cut), tf::detail::crc32c(text.substr(0, cut))) == 0xE3069283);
  }
}

TEST_CASE("compressed data round-trips, and its damage and size are checked") {
  using tf::detail::compress, tf::detail::decompress;
  std::mt19937 random(1);
  std::string bytes(150'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % 16);
  for (const Compression kind : {Compression::gzip, Compression::zlib, Compression::deflate}) {
    const std::string packed = compress(bytes, kind);
    CHECK(decompress(packed, kind) == bytes);
    CHECK(decompress(compress("", kind), kind).empty());
    CHECK_FAILS(DataLossError, "cut short", decompress(packed.substr(0, packed.size() - 1), kind));
    CHECK_FAILS(DataLossError, "at offset", decompress(packed + "more", kind));
    CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes", decompress(packed, kind, {.decompressed_bytes = 1000}));
  }
  CHECK(decompress(compress("a", Compression::gzip) + compress("b", Compression::gzip), Compression::gzip) == "ab");
}

TEST_CASE("the wire format round-trips, and refuses damage and deep nesting") {
  using tf::detail::WireField, tf::detail::WireMessage, tf::detail::WireWriter;
  CHECK(WireWriter().add(1, 150).add(2, "hi").bytes() == "\x08\x96\x01\x12\x02hi");
  const std::string bytes = WireWriter().add(1, -3).add_packed(1, std::vector{4, 300}).add(2, 0.1).bytes();
  std::vector<int> integers;
  for (const WireField& field : WireMessage(bytes)) {
    if (field.number == 1) field.append_to(integers);
    if (field.number != 2) continue;
    CHECK(field.value<double>() == 0.1);
    CHECK_FAILS(DataLossError, "wrong wire type", field.bytes());
  }
  CHECK(integers == std::vector{-3, 4, 300});

  CHECK_FAILS(DataLossError, "at offset 2: the data is cut short", WireMessage("\x12\x05hi").begin());
  CHECK_FAILS(DataLossError, "longer than 10", WireMessage("\x08" + std::string(11, '\x80')).begin());
  const std::string nested = WireWriter().add(1, WireWriter()).bytes();
  CHECK_FAILS(ResourceExhaustedError, "nesting", (*WireMessage(nested, {.nesting = 1}).begin()).message());
}

TEST_CASE("an AnyArray knows its dtype and shape") {
  tf::io::AnyArray array = Ints{{1, 2, 3}, {4, 5, 6}};
  CHECK(array.dtype() == tf::DType::int32);
  array.reshape({3, 2});
  CHECK(near(array.as<double>(), {{1, 2}, {3, 4}, {5, 6}}));
  CHECK_FAILS(InvalidArgumentError, "holds int32, not float32", array.values<float>());
  CHECK_FAILS(InvalidArgumentError, "holds int32, not string", array.as<std::string>());
  CHECK_FAILS(InvalidArgumentError, "cannot reshape", array.reshape({4}));
  CHECK(tf::io::AnyArray(Names{"a", ""}).as<std::string>()(0) == "a");
}

#ifndef _WIN32
TEST_CASE("a writer clears what a killed one left, and spares one that is at work") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  tf::detail::AtomicFile at_work(path);
  at_work.write("slow");
  CHECK(holds_apart([&]() -> bool {
    const tf::detail::AtomicFile first(path), second(path);
    ::_exit(0);
  }));
  CHECK(tf::detail::list_folder(folder.path()).size() == 3);
  tf::io::write_file(path, "quick");
  at_work.commit();
  CHECK(tf::detail::list_folder(folder.path()) == Names{"file"});
  CHECK(tf::io::read_file(path) == "slow");
}
#endif

}  // namespace test::records
