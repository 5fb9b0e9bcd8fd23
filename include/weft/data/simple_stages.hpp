#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/warning.hpp"
#include "weft/data/stage.hpp"

// Stages that hold no more than one element.
namespace weft::detail {

inline constexpr std::uint64_t endless = std::numeric_limits<std::uint64_t>::max();

/// Makes an element of what it asks its input for. `count` is its only state, and starts at 0.
using Advance = std::function<Next(Cursor& input, std::uint64_t& count)>;

class SimpleCursor final : public Cursor {
 public:
  /// `selection` stands for which of the input's elements it keeps.
  SimpleCursor(const char* kind, CursorPtr input, Advance advance, std::uint32_t selection = 0)
      : Cursor(kind), input_(std::move(input)), advance_(std::move(advance)), selection_(selection) {}

 private:
  Next advance() override { return advance_(*input_, count_); }
  void exchange_state(Archive& archive) override {
    archive.expect_data(selection_);
    archive.exchange(count_);
    input_->exchange(archive);
  }

  CursorPtr input_;
  Advance advance_;
  std::uint32_t selection_;
  std::uint64_t count_ = 0;
};

inline StagePtr simple_stage(const char* kind, const StagePtr& input, Structure structure, const Advance& advance) {
  return make_stage(std::move(structure), {input}, {}, [=](const Pass& pass) -> CursorPtr {
    return std::make_unique<SimpleCursor>(kind, input->open(pass), advance);
  });
}

using Transform = std::function<Components(const Components&)>;

inline StagePtr map_stage(const StagePtr& input, Structure structure, const Transform& transform) {
  return simple_stage("map", input, std::move(structure), [transform](Cursor& from, std::uint64_t& /*count*/) {
    const Next element = from.next();
    return element ? Next(transform(*element)) : std::nullopt;
  });
}

inline StagePtr filter_stage(const StagePtr& input, const std::function<bool(const Components&)>& keeps) {
  return simple_stage("filter", input, input->structure, [keeps](Cursor& from, std::uint64_t& /*count*/) {
    Next element = from.next();
    while (element && !keeps(*element)) element = from.next();
    return element;
  });
}

inline StagePtr ignore_errors_stage(const StagePtr& input, bool log_warning) {
  return simple_stage("ignore_errors", input, input->structure, [log_warning](Cursor& from, std::uint64_t& /*count*/) {
    while (true) {
      Outcome outcome = Outcome::of([&] { return from.next(); });
      if (!outcome.failure) return std::move(outcome.element);
      if (log_warning) warn("ignored: " + outcome.failure->message);
    }
  });
}

/// Keeps the elements at `first`, `first + step` and so on before `end`, as `take`, `skip` and `shard` do.
inline StagePtr stride_stage(const char* kind, const StagePtr& input, const CheckedCount& first,
                             const CheckedCount& end, std::uint64_t step) {
  return make_stage(input->structure, {input}, {first.argument, end.argument}, [=](const Pass& pass) -> CursorPtr {
    const auto advance = [step, from = first.count_in(pass), to = end.count_in(pass)](Cursor& all,
                                                                                      std::uint64_t& seen) {
      while (seen < to && from < to) {
        Next element = all.next();
        const std::uint64_t position = seen++;
        if (!element || (position >= from && (position - from) % step == 0)) return element;
      }
      return Next();
    };
    const bool keeps_all = step == 1 && first.in(pass) == 0 && end.in(pass) == -1;
    // Where it ends is left out of the selection, so that a run can resume with more steps.
    return std::make_unique<SimpleCursor>(kind, input->open(keeps_all ? pass : pass.for_split(true, step != 1)),
                                          advance, crc32c(concat(first.in(pass), ":", step)));
  });
}

class RepeatCursor final : public Cursor {
 public:
  RepeatCursor(StagePtr input, Pass pass, std::uint64_t count)
      : Cursor("repeat"), input_(std::move(input)), pass_(std::move(pass)), count_(count), current_(open_epoch()) {}

 private:
  Next advance() override {
    while (done_ < count_) {
      Next element = current_->next();
      has_yielded_ = has_yielded_ || element;
      // An input that is empty, or gives only errors, would be repeated for ever.
      if (element || (count_ == endless && !has_yielded_)) return element;
      ++done_;
      has_yielded_ = false;
      current_ = open_epoch();
    }
    return std::nullopt;
  }

  CursorPtr open_epoch() const {
    Pass pass = pass_;
    pass.epoch = pass_.epoch * std::min(count_, std::uint64_t{1} << 32U) + done_;
    pass.is_split = pass.is_split && count_ == 1;  // A part of several epochs counts steps, and splits no data.
    return input_->open(pass);
  }

  void exchange_state(Archive& archive) override {
    archive.exchange(done_);
    archive.exchange(has_yielded_);
    if (archive.restores()) current_ = open_epoch();
    current_->exchange(archive);
  }

  StagePtr input_;
  Pass pass_;
  std::uint64_t count_, done_ = 0;
  bool has_yielded_ = false;
  CursorPtr current_;
};

inline StagePtr repeat_stage(const StagePtr& input, const CheckedCount& count) {
  return make_stage(input->structure, {input}, {count.argument}, [=](const Pass& pass) -> CursorPtr {
    return std::make_unique<RepeatCursor>(input, pass, count.count_in(pass));
  });
}

/// An error of one input takes the place of the whole element, so the inputs stay in step.
class ZipCursor final : public Cursor {
 public:
  ZipCursor(std::vector<StagePtr> stages, const Pass& pass)
      : Cursor(concat("zip of ", stages.size())), stages_(std::move(stages)), parts_(stages_.size()) {
    for (const StagePtr& stage : stages_) inputs_.push_back(stage->open(pass.branch(inputs_.size())));
  }

 private:
  Next advance() override {
    // After an interruption, some parts are there already.
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (parts_[i].is_end()) parts_[i] = Outcome::of([&] { return inputs_[i]->next(); });
      if (parts_[i].is_end()) break;
    }
    Components element;
    for (Outcome& outcome : std::exchange(parts_, std::vector<Outcome>(parts_.size()))) {
      Next part = std::move(outcome).take();
      if (!part) return std::nullopt;
      std::move(part->begin(), part->end(), std::back_inserter(element));
    }
    return element;
  }

  void exchange_state(Archive& archive) override {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      archive.exchange(parts_[i], stages_[i]->structure);
      inputs_[i]->exchange(archive);
    }
  }

  std::vector<StagePtr> stages_;
  std::vector<Outcome> parts_;
  std::vector<CursorPtr> inputs_;
};

inline StagePtr zip_stage(const std::vector<StagePtr>& inputs) {
  Structure structure;
  for (const StagePtr& input : inputs) {
    for (std::size_t i = 0; i < input->structure.size(); ++i)
      structure.add(input->structure.dtypes[i], input->structure.shapes[i]);
  }
  return make_stage(structure, inputs, {},
                    [inputs](const Pass& pass) -> CursorPtr { return std::make_unique<ZipCursor>(inputs, pass); });
}

}  // namespace weft::detail
