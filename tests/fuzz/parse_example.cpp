// Parses any bytes into features of each kind, alone and in a batch, and as raw numbers.
#include <weft/io/parse_example.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace io = weft::io;
  const std::string record(reinterpret_cast<const char*>(data), size);
  try {
    const auto [name, ids] = io::parse_single_example(record, io::FixedLenFeature<std::string>{"name", {}, {"none"}},
                                                      io::VarLenFeature<std::int64_t>{"ids"});
    io::parse_example(std::vector<std::string>{"", record}, io::FixedLenFeature<float>{"box", {2, 2}, {0}},
                      io::VarLenFeature<std::string>{"name"});
    io::decode_raw<float>(name, {.little_endian = ids.size() % 2 == 0});
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
