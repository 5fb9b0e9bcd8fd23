// The states that a checkpoint holds beside its variables.
#include <weft/data/buffer_stages.hpp>
#include <weft/data/cache_stage.hpp>
#include <weft/data/iterator_state.hpp>
#include <weft/data/prefetch_stage.hpp>
#include <weft/data/reader_stage.hpp>
#include <weft/ops/random.hpp>
#include <weft/session/session.hpp>
#include <weft/train/resume.hpp>

#include <string>
#include <vector>

#include "harness.hpp"

namespace {

using namespace weft::detail;

CheckedCount count(std::int64_t number) { return {"count", argument_of(number), -1}; }

StagePtr pipeline() {
  const StagePtr rows = slices_stage({argument_of(std::vector<std::string>(9, "text")),
                                      argument_of(weft::io::AnyArray(weft::DType::boolean, {9, 2}))});
  const StagePtr generated = generator_stage({{weft::DType::int32}, {weft::Shape{}}}, [made = 0]() mutable {
    return made < 9 ? Next(Components(1, made++)) : std::nullopt;
  });
  StagePtr stage = zip_stage({rows, generated, cache_stage(range_stage(count(0), count(9), count(1)))});
  stage = shuffle_stage(repeat_stage(stage, count(2)), count(3), std::nullopt, false, true);
  stage = batch_stage(stage, stage->structure, count(2), false);
  stage = prefetch_stage(stride_stage("skip", stage, count(1), count(-1), 1), stage->structure, 1, 2);
  return ignore_errors_stage(stage, false);
}

/// Restores a pipeline that has every kind of stage, and reads it to its end.
void iterator(std::string_view bytes) {
  static const std::vector<StagePtr> datasets{pipeline()};
  IteratorState state = IteratorState::restore(bytes, datasets);
  while (state.is_initialized() && state.next()) state.save(datasets);
}

/// Restores a graph with a random op, whose state must then be fit to save and restore.
void op_states(std::string_view bytes) {
  static const auto noise = weft::random_uniform<float>({2});
  weft::set_warning_handler(nullptr);
  const weft::Session session({.threads = 1});
  SessionState& state = *state_of(session);
  for (const auto& restore : prepare_op_states(state, bytes)) restore();
  if (prepare_op_states(state, joined_op_states(state)).size() != 1) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {iterator, op_states});
}
