// The protocol buffers that records hold.
#include <weft/io/encoding/wire.hpp>
#include <weft/io/example.hpp>
#include <weft/io/parse_example.hpp>
#include <weft/summary/reader.hpp>

#include <cstdlib>
#include <vector>

#include "harness.hpp"

namespace {

void walk(const weft::detail::WireMessage& message) {
  std::vector<std::int32_t> integers;
  std::vector<double> doubles;
  for (const weft::detail::WireField& field : message) {
    if (field.number == 1) walk(field.message());
    if (field.number == 2) field.append_to(integers);
    if (field.number == 3) field.append_to(doubles);
    if (field.number == 4) field.fixed32();
  }
}

/// Any message, with each field read as its number says.
void wire(std::string_view bytes) { walk(weft::detail::WireMessage(bytes, fuzz::limits)); }

/// An Example, which must be the same after it is written and read again.
void example(std::string_view bytes) {
  const std::string written = weft::io::Example::parse(bytes, fuzz::limits).serialize();
  if (weft::io::Example::parse(written).serialize() != written) std::abort();
}

/// Features of each kind, alone and in a batch, and raw numbers.
void features(std::string_view bytes) {
  namespace io = weft::io;
  const std::string record(bytes);
  const auto [name, ids] = io::parse_single_example(record, io::FixedLenFeature<std::string>{"name", {}, {"none"}},
                                                    io::VarLenFeature<std::int64_t>{"ids"});
  io::parse_example(std::vector<std::string>{"", record}, io::FixedLenFeature<float>{"box", {2, 2}, {0}},
                    io::VarLenFeature<std::string>{"name"});
  io::decode_raw<float>(name, {.little_endian = ids.size() % 2 == 0});
}

/// The same for a SequenceExample, and its lists of each kind.
void sequence(std::string_view bytes) {
  namespace io = weft::io;
  const std::string written = io::SequenceExample::parse(bytes, fuzz::limits).serialize();
  if (io::SequenceExample::parse(written).serialize() != written) std::abort();
  io::parse_single_sequence_example(written, io::VarLenSequenceFeature<std::string>{"words"});
  io::parse_sequence_example(std::vector<std::string>{"", written}, io::VarLenFeature<std::int64_t>{"label"},
                             io::FixedLenSequenceFeature<float>{"frames", {2}, true});
}

void event(std::string_view bytes) { weft::summary::Event::parse(bytes, fuzz::limits); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {wire, example, features, sequence, event});
}
