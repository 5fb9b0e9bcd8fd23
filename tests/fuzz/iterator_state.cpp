// Restores a pipeline that has every kind of stage from any bytes, and reads it to its end.
#include <weft/data/buffer_stages.hpp>
#include <weft/data/cache_stage.hpp>
#include <weft/data/iterator_state.hpp>
#include <weft/data/prefetch_stage.hpp>
#include <weft/data/reader_stage.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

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
  stage = shuffle_stage(repeat_stage(stage, count(2)), count(3), std::nullopt, true);
  stage = batch_stage(stage, stage->structure, count(2), false);
  stage = prefetch_stage(stride_stage("skip", stage, count(1), count(-1), 1), stage->structure, 1, 2);
  return ignore_errors_stage(stage, false);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<StagePtr> datasets{pipeline()};
  try {
    IteratorState state = IteratorState::restore({reinterpret_cast<const char*>(data), size}, datasets);
    while (state.is_initialized() && state.next()) state.save(datasets);
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
