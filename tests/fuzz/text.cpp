// Text files: CSV, and lines.
#include <weft/data/file_readers.hpp>
#include <weft/io/csv.hpp>

#include <algorithm>

#include "harness.hpp"

namespace {

template <class T> void convert(const weft::io::CsvTable& table, const std::string& name) {
  try {
    table.column<T>(name, T{});
  } catch (const weft::Error&) {
    return;
  }
}

/// Reads the first columns as each type. The input's length picks the options.
void csv(std::string_view bytes) {
  const std::size_t size = bytes.size();
  weft::io::CsvOptions options{.limits = {.record_bytes = 1U << 10U, .decompressed_bytes = 1U << 16U}};
  options.header = size % 5 != 0;
  if (size % 3 == 0) options.select_columns = {"x"};
  if (size % 7 == 0) options.skip_rows = 1;
  if (size % 11 == 0) options.skip_after_header = 1;
  if (size % 13 == 0) options.total_rows = weft::io::TotalRows::skip;
  const auto table = weft::io::read_csv(fuzz::on_disk(bytes), options);
  for (std::size_t i = 0; i < std::min<std::size_t>(table.names().size(), 3); ++i) {
    convert<float>(table, table.names()[i]);
    convert<int>(table, table.names()[i]);
    convert<bool>(table, table.names()[i]);
    convert<std::string>(table, table.names()[i]);
  }
}

template <weft::io::Compression Kind> void lines(std::string_view bytes) {
  weft::detail::LineReader reader(fuzz::on_disk(bytes), Kind, {.record_bytes = 64});
  for (int count = 0; count < 10'000 && reader.read(); ++count) reader.resume(0, reader.position(0));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {csv, lines<weft::io::Compression::none>, lines<weft::io::Compression::gzip>});
}
