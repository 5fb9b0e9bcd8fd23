#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/data/fingerprint.hpp"
#include "weft/data/outcome.hpp"
#include "weft/io/encoding/bytes.hpp"

namespace weft::detail {

/// The state of an iterator as bytes. `exchange` writes a value while saving and sets it while restoring, so each
/// stage lists its state once. Numbers are varints, and nothing is allocated that the bytes do not hold.
class Archive {
 public:
  /// Version 1 does not say which data was read, and its splits followed the shuffle of each epoch.
  /// Version 2 takes every string of the data for a path.
  static constexpr std::uint64_t version = 3;

  /// The bytes of the state that `list_state` passes to an archive. It is called twice, first only to measure: a
  /// shuffle buffer may fill much of the memory, and a string that grows holds its bytes twice while it moves.
  template <class ListState> static std::string save(const ListState& list_state) {
    Archive measuring(Mode::measure, 0);
    list_state(measuring);
    // The spare room is for what a prefetching thread adds in between. Until it is used it takes no memory.
    Archive saving(Mode::save, measuring.measured_ + measuring.measured_ / 2);
    list_state(saving);
    return std::move(saving.bytes_);
  }

  /// Starts to restore.
  explicit Archive(std::string_view saved) : reader_(std::in_place, saved) {
    version_ = reader_->varint();
    if (version_ < 1 || version_ > version)
      fail<UnimplementedError>("an iterator's state has version ", version_, ", not ", version);
  }

  bool restores() const { return reader_.has_value(); }

  void require_end() const {
    if (!reader_->empty()) reader_->refuse("there are bytes after an iterator's state");
  }

  /// Something of the program that must be the same when it restores.
  void expect(std::string_view what) {
    std::string saved(what);
    exchange(saved);
    if (saved != what) fail("the input pipeline has '", what, "' where the saved one had '", saved.substr(0, 200), "'");
  }

  bool knows_data() const { return version_ >= 2; }
  StringsAre strings_are() const { return version_ >= 3 ? StringsAre::unknown : StringsAre::paths; }

  /// A number that stands for the data that a stage gives, which must be the same when it restores.
  void expect_data(std::uint64_t fingerprint) {
    if (knows_data() && exchanged(fingerprint) != fingerprint) fail("it reads other data than the saved one did");
  }

  void exchange(std::uint64_t& number) {
    if (restores()) {
      number = reader_->varint();
    } else {
      std::string digits;
      append_varint(digits, number);
      append(digits);
    }
  }

  void exchange(bool& flag) { flag = exchanged(flag ? 1 : 0) != 0; }

  void exchange(std::string& text) {
    const std::uint64_t size = exchanged(text.size());
    if (restores()) {
      text = reader_->take(size);
    } else {
      append(text);
    }
  }

  void exchange(io::AnyArray& array, DType dtype) {
    if (exchanged(static_cast<std::uint64_t>(dtype)) != static_cast<std::uint64_t>(dtype))
      fail("the saved input pipeline had another dtype where this one has ", to_string(dtype));
    const Shape shape = exchanged(array.shape());
    if (restores()) {
      if (count_of(shape) * (dtype == DType::string ? 1 : size_of(dtype)) > reader_->rest().size())
        reader_->refuse("an array of shape ", shape, " is cut short");
      array = io::AnyArray(dtype, shape);
    }
    if (dtype == DType::string) {
      for (std::string& text : array.values<std::string>()) exchange(text);
    } else if (restores()) {
      const std::string_view saved = reader_->take(array.bytes().size());
      if (dtype == DType::boolean && saved.find_first_not_of(std::string_view("\0\1", 2)) != std::string_view::npos)
        reader_->refuse("a bool is neither 0 nor 1");
      copy_bytes(array.bytes().data(), saved.data(), saved.size());
    } else {
      append(view_of(array.bytes()));
    }
  }

  void exchange(Components& element, const Structure& structure) {
    if (exchanged(structure.size()) != structure.size())
      fail("the saved input pipeline had other elements where this one has ", structure);
    element.resize(structure.size());
    for (std::size_t i = 0; i < element.size(); ++i) {
      exchange(element[i], structure.dtypes[i]);
      if (!structure.shapes[i].is_compatible_with(element[i].shape()))
        fail("the saved input pipeline had shape ", element[i].shape(), " where this one has ", structure.shapes[i]);
    }
  }

  void exchange(Outcome& outcome, const Structure& structure) {
    if (exchange_presence(outcome.element)) exchange(*outcome.element, structure);
    if (!exchange_presence(outcome.failure, 0U, "")) return;
    exchange(outcome.failure->kind);
    exchange(outcome.failure->message);
  }

  /// Whether there is a value, which is made of `arguments` while restoring.
  template <class T, class... Arguments>
  bool exchange_presence(std::optional<T>& value, const Arguments&... arguments) {
    const bool is_present = exchanged(value ? 1 : 0) != 0;
    if (is_present && !value) value.emplace(arguments...);
    return is_present;
  }

  /// Calls `each` for the items of a list, which is empty when restoring begins.
  template <class Items, class Each> void exchange_list(Items& list, const Each& each) {
    const std::uint64_t count = exchanged(list.size());
    for (std::size_t i = 0; i < count; ++i) each(restores() ? list.emplace_back() : list[i]);
  }

 private:
  enum class Mode : std::uint8_t { measure, save, restore };

  Archive(Mode mode, std::size_t room) : mode_(mode) {
    bytes_.reserve(room);
    exchanged(version);
  }

  void append(std::string_view bytes) {
    measured_ += bytes.size();
    if (mode_ == Mode::save) bytes_ += bytes;
  }

  std::uint64_t exchanged(std::uint64_t number) {
    exchange(number);
    return number;
  }

  Shape exchanged(const Shape& present) {
    Shape shape;
    const std::uint64_t rank = exchanged(static_cast<std::uint64_t>(present.rank()));
    for (std::uint64_t axis = 0; axis < rank; ++axis) {
      const auto size = static_cast<Dim>(exchanged(restores() ? 0 : static_cast<std::uint64_t>(present.begin()[axis])));
      if (size < 0) reader_->refuse("a size is negative");
      shape.push_back(size);
    }
    return shape;
  }

  Mode mode_ = Mode::restore;
  std::uint64_t version_ = version;
  std::size_t measured_ = 0;
  std::string bytes_;
  std::optional<ByteReader> reader_;
};

}  // namespace weft::detail
