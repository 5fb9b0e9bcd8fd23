// Reads the input as a CSV file, and its first columns as each type. Its length picks the options.
#include <weft/io/csv.hpp>

#include "on_disk.hpp"

namespace {

template <class T> void convert(const weft::io::CsvTable& table, const std::string& name) {
  try {
    table.column<T>(name, T{});
  } catch (const weft::Error&) {
    return;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weft::io::CsvOptions options{.limits = {.record_bytes = 1U << 10U, .decompressed_bytes = 1U << 16U}};
  options.header = size % 5 != 0;
  if (size % 3 == 0) options.select_columns = {"x"};
  if (size % 7 == 0) options.skip_rows = 1;
  if (size % 11 == 0) options.skip_after_header = 1;
  if (size % 13 == 0) options.total_rows = weft::io::TotalRows::skip;
  try {
    const auto table = weft::io::read_csv(fuzz::on_disk({reinterpret_cast<const char*>(data), size}), options);
    for (std::size_t i = 0; i < std::min<std::size_t>(table.names().size(), 3); ++i) {
      convert<float>(table, table.names()[i]);
      convert<int>(table, table.names()[i]);
      convert<bool>(table, table.names()[i]);
      convert<std::string>(table, table.names()[i]);
    }
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
