#include <weft/io/idx.hpp>
#include <weft/io/npz.hpp>

#include <csignal>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace test::arrays {

using namespace std::string_literals;
using Strings = xt::xarray<std::string>;
using Longs = xt::xarray<std::int64_t>;

std::string fixture(const std::string& name) { return WEFT_TEST_DIR "/tables/data/" + name; }

struct Scratch {
  /// The path of a file with these bytes.
  std::string holding(const std::string& bytes) const {
    tf::detail::OutputFile file({path, tf::detail::File::Mode::overwrite});
    file.write(bytes);
    file.close();
    return path;
  }

  TemporaryFolder folder;
  std::string path = folder / "array";
};

const Doubles grid{{0, 1, 2}, {3, 4, 5}};

tf::io::NamedArrays one_of_each() {
  return {{"floats", Floats{{1.5, -2}, {3, 4}}},
          {"double", 0.1},
          {"ints", Ints{-1, 7}},
          {"longs", Longs{std::int64_t{1} << 60}},
          {"bytes", std::vector<std::uint8_t>{0, 255}},
          {"flags", xt::xarray<bool>{true, false}},
          {"layer/größe", Strings{"", "张量"}},
          {"raw", Strings{"\xFF\0a"s}},
          {"empty", tf::io::AnyArray(tf::DType::float32, {0, 2})}};
}

TEST_CASE("NumPy's numbers are read in every width, byte order and layout") {
  const auto arrays = tf::io::read_npz(fixture("types.npz"));
  CHECK(arrays.size() == 13);
  for (const auto& [name, array] : arrays) {
    INFO(name);
    CHECK(array.as<double>() == grid);
  }
  CHECK(arrays.at("big_u2").dtype() == tf::DType::int32);
  CHECK(arrays.at("u4").dtype() == tf::DType::int64);
  CHECK(arrays.at("f2").dtype() == tf::DType::float32);
  CHECK(tf::io::read_npy<double>(fixture("version_2.npy")) == grid);

  Floats counted = xt::arange<float>(24);
  CHECK(tf::io::read_npy<float>(fixture("fortran.npy")) == counted.reshape({2, 3, 4}));
}

TEST_CASE("signs, halves, flags, scalars, empty arrays and strings come from NumPy") {
  const tf::io::NpzFile file(fixture("mixed.npz"));
  CHECK(file.names().front() == "negative");
  CHECK(file.read<int>("negative") == Ints{-128, -1});
  CHECK(file.read<double>("halves") == Doubles{-1.5, 0x1p-24, inf});
  CHECK(file.read<bool>("flags") == xt::xarray<bool>{true, false});
  CHECK(file.read("scalar") == tf::io::AnyArray(2.5));
  CHECK(file.read("empty").shape() == Shape{0, 3});
  CHECK(file.read<std::string>("words") == Strings{"", "Zoë", "张量😀"});
  CHECK(file.read<std::string>("raw") == Strings{"a\0b"s, "\xFF"});
  CHECK_FAILS(NotFoundError, "no array 'x' among 'negative', 'halves'", file.read("x"));
}

TEST_CASE("an array that would change in reading is refused") {
  const tf::io::NpzFile mixed(fixture("mixed.npz")), odd(fixture("unreadable.npz"));
  CHECK_FAILS(InvalidArgumentError, "'negative': the value -128 does not fit uint8",
              mixed.read<std::uint8_t>("negative"));
  CHECK_FAILS(InvalidArgumentError, "2.5 does not fit int32", mixed.read<int>("scalar"));
  CHECK_FAILS(InvalidArgumentError, "holds string, not float32", mixed.read<float>("words"));
  CHECK_FAILS(InvalidArgumentError, "9223372036854775808 does not fit int64", odd.read("huge"));
  CHECK_FAILS(InvalidArgumentError, "pickled Python objects", odd.read("objects"));
  CHECK_FAILS(UnimplementedError, "'<c16'", odd.read("complex"));
  CHECK_FAILS(UnimplementedError, "structured", odd.read("records"));
  CHECK(odd.read<double>("fine") == grid);
  CHECK_FAILS(InvalidArgumentError, "read_npz", tf::io::read_npy(fixture("mixed.npz")));
  CHECK_FAILS(InvalidArgumentError, "read_npy", tf::io::read_npz(fixture("fortran.npy")));
}

TEST_CASE_METHOD(Scratch, "arrays come back from .npy and .npz files as they were written") {
  auto arrays = one_of_each();
  std::mt19937 random(1);
  arrays.emplace("several blocks", uniform(random, {3, 10'000}));
  for (const bool compressed : {false, true}) {
    tf::io::write_npz(path, arrays, {.compressed = compressed});
    CHECK(tf::io::read_npz(path) == arrays);
  }
  for (const auto& [name, array] : arrays) {
    tf::io::write_npy(path, array);
    CHECK(tf::io::read_npy(path) == array);
  }
  tf::io::write_npy(path, xt::xarray<double, xt::layout_type::column_major>(grid));
  CHECK(tf::io::read_npy<double>(path) == grid);
  tf::io::write_npz(path, {});
  CHECK(tf::io::read_npz(path).empty());
  CHECK_FAILS(InvalidArgumentError, "cannot name an array", tf::io::write_npz(path, {{"a/../../b", 1}}));
  CHECK_FAILS(InvalidArgumentError, "zero byte", tf::io::write_npy(path, "a\0"s));
}

TEST_CASE("the .npy and .npz files of the first release open") {
  CHECK(tf::io::read_npz(stored_file("arrays.npz")) == one_of_each());
  CHECK(tf::io::read_npy<double>(stored_file("grid.npy")) == grid);
}

TEST_CASE_METHOD(Scratch, "a NumPy file that is cut short or damaged never gives other values") {
  const std::string npy = tf::io::read_file(fixture("fortran.npy"));
  for (std::size_t size = 0; size < npy.size(); size += 7)
    CHECK_FAILS(DataLossError, path + ": at offset", tf::io::read_npy(holding(npy.substr(0, size))));
  CHECK_FAILS(DataLossError, "more follows", tf::io::read_npy(holding(npy + "data")));
  const tf::io::AnyArray first = tf::io::read_npy(holding(npy));
  CHECK(tf::io::read_npy(holding(npy + npy)) == first);

  const tf::io::NamedArrays arrays{{"a", grid}, {"b", 1}};
  for (const bool compressed : {false, true}) {
    tf::io::write_npz(path, arrays, {.compressed = compressed});
    const std::string npz = tf::io::read_file(path);
    for (std::size_t at = 0; at < npz.size(); ++at) {
      CHECK_FAILS(DataLossError, path, tf::io::read_npz(holding(npz.substr(0, at))));
      std::string damaged = npz;
      damaged[at] ^= 4;
      try {
        const auto read = tf::io::read_npz(holding(damaged));
        CHECK(read == arrays);
      } catch (const tf::Error& error) {
        CHECK_THAT(error.what(), ContainsSubstring(path));
      }
    }
  }
}

TEST_CASE_METHOD(Scratch, "an IDX file is read plain or gzipped, whatever its name") {
  const std::string shorts = "\0\0\x0B\2\0\0\0\1\0\0\0\2\1\0\xFF\xFE"s;
  const std::string gzipped = tf::detail::compress(shorts, tf::io::Compression::gzip);
  CHECK(tf::io::read_idx<int>(holding(shorts)) == Ints{{256, -2}});
  CHECK(tf::io::read_idx(holding(gzipped)) == tf::io::AnyArray(Ints{{256, -2}}));
  CHECK(tf::io::read_idx<float>(holding("\0\0\x0D\1\0\0\0\1\x3F\xC0\0\0"s)) == Floats{1.5});
  const auto labels =
      tf::io::read_idx(WEFT_TEST_DIR "/../examples/data/fashion-mnist-sample/t10k-labels-idx1-ubyte.gz");
  CHECK(labels.values<std::uint8_t>()[0] == 9);

  for (const std::string& whole : {shorts, gzipped}) {
    for (std::size_t size = 0; size < whole.size(); ++size)
      CHECK_FAILS(DataLossError, path + ": at offset", tf::io::read_idx(holding(whole.substr(0, size))));
  }
  CHECK_FAILS(DataLossError, "more follows", tf::io::read_idx(holding(shorts + "x")));
  CHECK_FAILS(DataLossError, "not an IDX file, but a web page", tf::io::read_idx(holding("<html>")));
  CHECK_FAILS(NotFoundError, "absent", tf::io::read_idx(folder / "absent"));
}

TEST_CASE_METHOD(Scratch, "a header cannot claim memory that its file does not fill") {
  const std::string claim = "\0\0\x08\2\x7F\0\0\0\0\1\0\0"s;
  CHECK_FAILS(DataLossError, "no room for", tf::io::read_idx(holding(claim)));
  CHECK_FAILS(DataLossError, "no room for",
              tf::io::read_idx(holding(tf::detail::compress(claim, tf::io::Compression::gzip))));

  const tf::io::AnyArray zeros(tf::DType::uint8, {600});
  const tf::io::ArrayFileOptions small{.limits = {.decompressed_bytes = 1000}};
  tf::io::write_npz(path, {{"a", zeros}, {"b", zeros}}, {.compressed = true});
  CHECK(tf::io::NpzFile(path, small).read("a") == zeros);
  CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes", tf::io::read_npz(path, small));
  CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes",
              tf::io::NpzFile(path, {.limits = {.decompressed_bytes = 599}}).read("a"));
}

TEST_CASE_METHOD(Scratch, "the directory of an .npz file counts as one record") {
  tf::io::NamedArrays arrays;
  for (int i = 0; i < 300; ++i) arrays[std::string(1000, 'n') + std::to_string(i)] = i;
  tf::io::write_npz(path, arrays);
  CHECK(tf::io::read_npz(path) == arrays);
  CHECK_FAILS(ResourceExhaustedError, "record_bytes", tf::io::NpzFile(path, {.limits = {.record_bytes = 100'000}}));
  CHECK_FAILS(InvalidArgumentError, "two arrays are called 'a'", tf::io::write_npz(path, {{"a", 1}, {"a", 2}}));
}

#ifndef _WIN32
TEST_CASE_METHOD(Scratch, "a full disk leaves the old .npz file") {
  tf::io::write_npz(path, {{"old", 1}});
  CHECK(holds_apart([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit full{20'000, RLIM_INFINITY};
    ::setrlimit(RLIMIT_FSIZE, &full);
    const auto write = [&] { tf::io::write_npz(path, {{"new", {tf::DType::float32, {100'000}}}}); };
    return message_of<tf::ResourceExhaustedError>(write).starts_with("cannot write");
  }));
  CHECK(tf::io::read_npz(path).contains("old"));
}
#endif

TEST_CASE("an array that no memory can hold is refused by its shape") {
  CHECK_FAILS(ResourceExhaustedError, "an array of shape", tf::io::AnyArray(tf::DType::string, {3, tf::Dim{1} << 57U}));
}

}  // namespace test::arrays
