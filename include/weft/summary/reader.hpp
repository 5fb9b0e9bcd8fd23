#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/tensor_proto.hpp"
#include "weft/io/tfrecord.hpp"

namespace weft {
namespace summary {

/// Counts of values; bucket `i` holds those from `bucket_limit[i - 1]` up to but not including `bucket_limit[i]`.
struct Histogram {
  double min = 0, max = 0, num = 0, sum = 0, sum_squares = 0;
  std::vector<double> bucket_limit{}, bucket{};
};

/// An image as a file's bytes, with `colorspace` channels.
struct Image {
  std::int32_t height = 0, width = 0, colorspace = 0;
  std::string encoded_image_string{};
};

/// One tagged value of a summary. It holds nothing if it is audio, or a tensor of a dtype that weft lacks.
struct Value {
  std::string tag{};
  std::optional<float> simple_value{};
  std::optional<Histogram> histo{};
  std::optional<Image> image{};
  /// Text, and whatever TensorFlow 2 writes.
  std::optional<io::AnyArray> tensor{};
  /// Which of TensorBoard's pages shows the tensor, such as "text" or "scalars".
  std::string plugin_name{};
};

/// One entry of an event file.
struct Event {
  /// Seconds since 1970.
  double wall_time = 0;
  std::int64_t step = 0;
  std::optional<std::string> file_version{};
  /// Bytes for `GraphDef::parse`.
  std::optional<std::string> graph_def{};
  std::vector<Value> summary{};

  /// From TensorFlow's message, which lies at `offset` in its file.
  static Event parse(std::string_view bytes, io::Limits limits = {}, std::uint64_t offset = 0);
};

}  // namespace summary

namespace detail::proto {

inline summary::Histogram parse_histogram(const WireMessage& message) {
  summary::Histogram histogram;
  const std::array totals{&histogram.min, &histogram.max, &histogram.num, &histogram.sum, &histogram.sum_squares};
  for (const WireField& field : message) {
    if (field.number <= totals.size()) *totals[field.number - 1] = field.value<double>();
    if (field.number == 6) field.append_to(histogram.bucket_limit);
    if (field.number == 7) field.append_to(histogram.bucket);
  }
  return histogram;
}

inline summary::Image parse_image(const WireMessage& message) {
  summary::Image image;
  const std::array sizes{&image.height, &image.width, &image.colorspace};
  for (const WireField& field : message) {
    if (field.number <= sizes.size()) *sizes[field.number - 1] = field.value<std::int32_t>();
    if (field.number == 4) image.encoded_image_string = field.bytes();
  }
  return image;
}

inline std::string_view parse_plugin_name(const WireMessage& metadata) {
  for (const WireField& plugin : metadata) {
    if (plugin.number != 1) continue;
    for (const WireField& field : plugin.message()) {
      if (field.number == 1) return field.bytes();
    }
  }
  return {};
}

inline std::optional<io::AnyArray> parse_tensor_if_known(const WireField& field, io::Limits& limits) {
  try {
    return with_place(concat("the tensor at offset ", field.offset()),
                      [&] { return parse_tensor(field.message(), limits); });
  } catch (const UnimplementedError&) {
    return std::nullopt;
  }
}

inline std::vector<summary::Value> parse_summary(const WireMessage& message, io::Limits& limits) {
  std::vector<summary::Value> values;
  for (const WireField& listed : message) {
    if (listed.number != 1) continue;
    // Two bytes can stand for a whole Value.
    check_limit("the memory of a summary's values", (values.size() + 1) * sizeof(summary::Value), limits.record_bytes,
                "record_bytes");
    summary::Value& value = values.emplace_back();
    for (const WireField& field : listed.message()) {
      if (field.number == 1) value.tag = field.bytes();
      if (field.number == 2) value.simple_value = field.value<float>();
      if (field.number == 4) value.image = parse_image(field.message());
      if (field.number == 5) value.histo = parse_histogram(field.message());
      if (field.number == 8) value.tensor = parse_tensor_if_known(field, limits);
      if (field.number == 9) value.plugin_name = parse_plugin_name(field.message());
    }
  }
  return values;
}

}  // namespace detail::proto

namespace summary {

inline Event Event::parse(std::string_view bytes, io::Limits limits, std::uint64_t offset) {
  Event event;
  for (const detail::WireField& field : detail::WireMessage(bytes, limits, offset)) {
    if (field.number == 1) event.wall_time = field.value<double>();
    if (field.number == 2) event.step = field.integer();
    if (field.number == 3) event.file_version = field.bytes();
    if (field.number == 4) event.graph_def = field.bytes();
    if (field.number == 5) event.summary = detail::proto::parse_summary(field.message(), limits);
  }
  return event;
}

/// The values in what a summary op gave.
inline std::vector<Value> parse(std::string_view summary, io::Limits limits = {}) {
  return detail::proto::parse_summary(detail::WireMessage(summary, limits), limits);
}

/// The events of a file, read one at a time, also by a range-for.
class EventReader {
 public:
  /// Walks once over the events, for a range-for.
  class Iterator {
   public:
    /// Reads the next event of `reader`.
    explicit Iterator(EventReader& reader) : reader_(&reader), event_(reader.read()) {}
    /// The present event.
    const Event& operator*() const { return *event_; }
    /// Whether the file has ended.
    bool operator==(std::default_sentinel_t /*end*/) const { return !event_; }
    /// Reads the next event.
    Iterator& operator++() {
      event_ = reader_->read();
      return *this;
    }

   private:
    EventReader* reader_;
    std::optional<Event> event_;
  };

  /// Opens the event file at `path`.
  explicit EventReader(const Path& path, const io::Limits& limits = {})
      : records_(path, {.limits = limits}), path_(path), limits_(limits) {}

  /// The next event, or nothing if there is none yet. Damage gives DataLossError.
  std::optional<Event> read() {
    constexpr std::uint64_t header_bytes = 12;
    const std::uint64_t offset = records_.offset() + header_bytes;
    const std::optional<std::string> record = records_.read();
    if (!record) return std::nullopt;
    return detail::with_place(path_, [&] { return Event::parse(*record, limits_, offset); });
  }

  /// Starts a range-for at the next unread event.
  Iterator begin() { return Iterator(*this); }
  /// The end of the file.
  std::default_sentinel_t end() const { return {}; }

 private:
  io::TFRecordReader records_;
  std::string path_;
  io::Limits limits_;
};

}  // namespace summary

namespace train {

/// The events of an event file, in order.
inline summary::EventReader summary_iterator(const Path& path, const io::Limits& limits = {}) {
  return summary::EventReader(path, limits);
}

}  // namespace train
}  // namespace weft
