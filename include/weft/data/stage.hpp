#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/backend/cpu/philox.hpp"
#include "weft/data/archive.hpp"
#include "weft/data/fingerprint.hpp"

// A dataset is a tree of stages, which never change. A pass over it is a like tree of cursors.
namespace weft::detail {

struct Output;

/// What a dataset is made from: an array, or a tensor whose value an iterator's initializer brings.
struct Argument {
  DType dtype{};
  Shape shape{};
  std::shared_ptr<const io::AnyArray> value{};
  const Output* tensor = nullptr;
  /// Ops hold datasets, so this must not keep the tensor's graph alive.
  std::weak_ptr<const void> graph{};
  /// That of `value` once a checkpoint has asked for it, and else 0.
  std::shared_ptr<std::atomic<std::uint32_t>> fingerprint = std::make_shared<std::atomic<std::uint32_t>>(0);
};

inline Argument argument_of(io::AnyArray value) {
  return {value.dtype(), value.shape(), std::make_shared<const io::AnyArray>(std::move(value))};
}

class CacheStore;

/// What each `cache` of a pipeline has stored.
struct Caches {
  std::mutex mutex;
  /// By the stage, and by how its order is tied down.
  std::map<std::tuple<const void*, bool, bool>, std::shared_ptr<CacheStore>> stores;
};

inline std::uint64_t fresh_entropy() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

/// All that the elements of a pass depend on. So threads change nothing, and a checkpoint can repeat it.
struct Pass {
  std::shared_ptr<const io::AnyArray> value_of(const Argument& argument) const {
    return argument.value ? argument.value : fed.at(argument.tensor);
  }

  std::uint32_t fingerprint(const Argument& argument, StringsAre kind) const {
    const auto value = value_of(argument);
    if (names_files && argument.dtype == DType::string)
      return fingerprint_of_files(value->values<std::string>(), fingerprint_of(*value, StringsAre::paths));
    if (!argument.value || kind == StringsAre::paths) return fingerprint_of(*value, kind);
    if (*argument.fingerprint == 0) *argument.fingerprint = fingerprint_of(*value, kind);
    return *argument.fingerprint;
  }

  /// A copy for a cursor to keep, which a cache may own in turn.
  Pass without_caches() const {
    Pass pass = *this;
    pass.caches = nullptr;
    return pass;
  }

  /// The pass for the input of a stage that keeps a part of it. All such stages must see one order, in any process.
  Pass for_split(bool in_all_epochs, bool on_all_ranks) const {
    Pass pass = *this;
    pass.common_entropy = 0;
    pass.is_split = is_split || (in_all_epochs && fixes_splits);
    pass.is_shared = is_shared || (on_all_ranks && fixes_splits);
    return pass;
  }

  /// The pass for one of a stage's inputs, whose unseeded shuffles are its own.
  Pass branch(std::uint64_t input) const {
    Pass pass = *this;
    pass.entropy = Philox(entropy, input).next_long();
    pass.common_entropy = Philox(common_entropy, input).next_long();
    return pass;
  }

  /// The seed of shuffles that have none, and how often their iterator was initialized before.
  std::uint64_t entropy = 0, restarts = 0;
  std::uint64_t epoch = 0;
  std::map<const Output*, std::shared_ptr<const io::AnyArray>> fed{};
  /// Null in a range-for, for which each `cache` has a store of its own.
  std::shared_ptr<Caches> caches{};
  /// Whether shuffles must give one order in all epochs, or the same orders in all processes, and their seed for that.
  bool is_split = false, is_shared = false;
  std::uint64_t common_entropy = 0;
  /// False in a pass that goes on from a state of version 1, whose order it must keep.
  bool fixes_splits = true;
  /// Whether the strings of its elements are opened as files.
  bool names_files = false;
};

/// A whole number that a stage needs, which is checked as soon as it is known.
class CheckedCount {
 public:
  static constexpr std::int64_t any = std::numeric_limits<std::int64_t>::min();

  CheckedCount(const char* what, Argument number, std::int64_t least)
      : argument(std::move(number)), what_(what), least_(least) {
    if (!argument.shape.is_compatible_with({})) refuse_shape(argument.shape);
    if (argument.value) in({});
  }

  std::int64_t in(const Pass& pass) const {
    const auto value = pass.value_of(argument);
    if (value->shape() != Shape{}) refuse_shape(value->shape());
    const std::int64_t number =
        value->dtype() == DType::int32 ? value->values<std::int32_t>()[0] : value->values<std::int64_t>()[0];
    if (number < least_) fail(what_, " must be at least ", least_, ", but is ", number);
    return number;
  }

  /// -1 becomes a count that is never reached.
  std::uint64_t count_in(const Pass& pass) const { return static_cast<std::uint64_t>(in(pass)); }

  Argument argument;

 private:
  [[noreturn]] void refuse_shape(const Shape& shape) const { fail(what_, " must be a scalar, but has shape ", shape); }

  const char* what_;
  std::int64_t least_;
};

/// A place in a pass over one stage. After an exception it goes on with the next element.
class Cursor {
 public:
  explicit Cursor(std::string kind) : kind_(std::move(kind)) {}
  virtual ~Cursor() = default;
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  Next next() {
    Interruptible::check();
    if (ended_) return std::nullopt;
    Next element = advance();
    ended_ = !element;
    return element;
  }

  /// Saves the place, or gives a new cursor a saved one.
  void exchange(Archive& archive) {
    archive.expect(kind_);
    archive.exchange(ended_);
    exchange_state(archive);
  }

 private:
  virtual Next advance() = 0;
  virtual void exchange_state(Archive& archive) = 0;

  std::string kind_;
  bool ended_ = false;
};

using CursorPtr = std::unique_ptr<Cursor>;

struct Stage;
using StagePtr = std::shared_ptr<const Stage>;

struct Stage {
  using Open = std::function<CursorPtr(const Pass&)>;

  Stage(Structure elements, const std::vector<StagePtr>& inputs, const std::vector<Argument>& arguments, Open opener)
      : structure(std::move(elements)), open(std::move(opener)) {
    for (const StagePtr& input : inputs) fed.insert(fed.end(), input->fed.begin(), input->fed.end());
    std::copy_if(arguments.begin(), arguments.end(), std::back_inserter(fed),
                 [](const Argument& argument) { return !argument.value; });
  }

  /// The pass of a range-for, each of which is another epoch.
  CursorPtr open_next_loop() const { return open({.entropy = entropy_, .epoch = loops_++}); }

  /// For a stage that reads this one again after a restore: saves or checks only which data it has.
  void exchange_identity(Archive& archive, Pass pass) const {
    pass.caches = std::make_shared<Caches>();
    if (archive.knows_data()) open(pass)->exchange(archive);
  }

  Structure structure;
  /// It opens no file and starts no thread; the first request for an element does.
  Open open;
  /// The tensors that this stage and those before it need.
  std::vector<Argument> fed;

 private:
  std::uint64_t entropy_ = fresh_entropy();
  mutable std::atomic<std::uint64_t> loops_{0};
};

inline std::shared_ptr<Stage> make_stage(Structure structure, const std::vector<StagePtr>& inputs,
                                         const std::vector<Argument>& arguments, Stage::Open open) {
  return std::make_shared<Stage>(std::move(structure), inputs, arguments, std::move(open));
}

}  // namespace weft::detail
