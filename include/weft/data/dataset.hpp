#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/warning.hpp"
#include "weft/data/buffer_stages.hpp"
#include "weft/data/cache_stage.hpp"
#include "weft/data/dataset_options.hpp"
#include "weft/data/iterator.hpp"
#include "weft/data/loop_iterator.hpp"
#include "weft/data/prefetch_stage.hpp"

namespace weft {
namespace detail {

inline StagePtr map_stage(const StagePtr& input, const Structure& structure, const Transform& transform, int threads) {
  if (threads < 1) fail("num_parallel_calls must be at least 1, but is ", threads);
  const auto count = static_cast<std::size_t>(threads);
  // The spare places keep the threads busy while a slow element holds up the line.
  return count == 1 ? map_stage(input, structure, transform)
                    : prefetch_stage(input, structure, count, 2 * count, transform);
}

inline Components padding_scalars(const Structure& structure, const std::vector<data::PaddingValue>& values) {
  if (!values.empty() && values.size() != structure.size())
    fail("padded_batch: there are ", values.size(), " padding_values for ", structure.size(), " components");
  Components padding;
  for (const DType dtype : structure.dtypes)
    padding.push_back(values.empty() ? io::AnyArray(dtype, Shape{}) : scalar_of(values[padding.size()], dtype));
  return padding;
}

inline StagePtr shard_stage(const StagePtr& input, std::int64_t shards, std::int64_t index) {
  if (index < 0 || index >= shards) fail("shard: the index must be from 0 to below ", shards, ", but is ", index);
  return stride_stage("shard", input, checked(data::Count(index), "the index"), checked(data::Count(-1), "the end"),
                      static_cast<std::uint64_t>(shards));
}

template <class Answer> bool is_true(const Answer& answer) {
  if constexpr (XExpression<Answer>) {
    if (answer.size() != 1) fail("filter's function must give one bool, not shape ", shape_of(answer));
    return *answer.begin();
  } else {
    return answer;
  }
}

template <class Answer>
concept Truth =
    std::same_as<std::remove_cvref_t<Answer>, bool> || (XExpression<Answer> && std::same_as<HostElement<Answer>, bool>);

}  // namespace detail

namespace data {

/// A sequence of elements with these components. It is a recipe: an iterator or a range-for makes a pass over it.
template <Component... Cs> class Dataset {
 public:
  /// What a range-for gives: the value of the one component, or a tuple of them.
  using value_type = typename detail::LoopIterator<Cs...>::value_type;

  /// Wraps a pipeline's last stage; programs start from a source such as `from_tensor_slices`.
  explicit Dataset(detail::StagePtr stage) : stage_(std::move(stage)) {}

  /// What `function` gives for each element: a number, a string, an array, or a tuple of them.
  template <class Function> auto map(Function function, const MapOptions& options = {}) const {
    if constexpr (!std::invocable<Function&, const Value<Cs>&...>) {
      static_assert(never<Function>,
                    "weft: map's function must take one argument for each component of the dataset: "
                    "a const xt::xarray<T>& for numbers, or a const std::string&");
      return *this;
    } else if constexpr (!detail::Yields<ResultOf<Function>>) {
      static_assert(never<Function>, "weft: map's function must give a number, a std::string, an array, or a tuple");
      return *this;
    } else {
      const detail::Transform transform = [function = std::move(function)](const detail::Components& element) mutable {
        const auto values = detail::values_of<Cs...>(element);  // A lazy result refers to these.
        return detail::components_of(std::apply(function, values));
      };
      return typename detail::Yield<ResultOf<Function>>::Dataset(detail::map_stage(
          stage_, detail::structure_of_result<ResultOf<Function>>(), transform, options.num_parallel_calls));
    }
  }

  /// The elements for which `predicate` is true.
  template <class Predicate> Dataset filter(Predicate predicate) const {
    if constexpr (!std::invocable<Predicate&, const Value<Cs>&...>) {
      static_assert(never<Predicate>,
                    "weft: filter's function must take one argument for each component of the "
                    "dataset: a const xt::xarray<T>& for numbers, or a const std::string&");
      return *this;
    } else if constexpr (!detail::Truth<ResultOf<Predicate>>) {
      static_assert(never<Predicate>, "weft: filter's function must give a bool");
      return *this;
    } else {
      return Dataset(
          detail::filter_stage(stage_, [keeps = std::move(predicate)](const detail::Components& element) mutable {
            const auto values = detail::values_of<Cs...>(element);
            return detail::is_true(std::apply(keeps, values));
          }));
    }
  }

  /// The elements in random order: each is drawn from a buffer of the next `buffer_size`.
  Dataset shuffle(const Count& buffer_size, const ShuffleOptions& options = {}) const {
    return Dataset(detail::shuffle_stage(stage_, checked(buffer_size, "shuffle's buffer_size", 1),
                                         detail::seeds_for(detail::default_store(), options.seed),
                                         options.seed.has_value(), options.reshuffle_each_iteration));
  }

  /// Runs of `batch_size` elements of equal shapes, stacked along a new first axis.
  Dataset<detail::Batched<Cs>...> batch(const Count& batch_size, const BatchOptions& options = {}) const {
    return Dataset<detail::Batched<Cs>...>(
        detail::batch_stage(stage_, stage_->structure, checked(batch_size, "batch_size", 1), options.drop_remainder));
  }

  /// Like `batch`, for elements that are first padded at the end of each axis.
  Dataset<detail::Batched<Cs>...> padded_batch(const Count& batch_size, const PaddedBatchOptions& options = {}) const {
    return Dataset<detail::Batched<Cs>...>(detail::padded_batch_stage(
        stage_, checked(batch_size, "batch_size", 1), options.drop_remainder, options.padded_shapes,
        detail::padding_scalars(stage_->structure, options.padding_values)));
  }

  /// The elements `count` times over, or for -1 without end.
  Dataset repeat(const Count& count = -1) const {
    return Dataset(detail::repeat_stage(stage_, checked(count, "repeat's count", -1)));
  }

  /// The first `count` elements, or for -1 all.
  Dataset take(const Count& count) const { return between("take", 0, count); }

  /// All but the first `count` elements, or for -1 none.
  Dataset skip(const Count& count) const { return between("skip", count, -1); }

  /// One in every `num_shards` elements, from the one at `index`.
  Dataset shard(std::int64_t num_shards, std::int64_t index) const {
    return Dataset(detail::shard_stage(stage_, num_shards, index));
  }

  /// The same elements, which are computed in the first pass and come from memory after that.
  Dataset cache() const { return Dataset(detail::cache_stage(stage_)); }

  /// The same elements, of which a thread computes up to `buffer_size` before they are asked for.
  Dataset prefetch(std::int64_t buffer_size) const {
    if (buffer_size < 0) detail::fail("prefetch's buffer_size must be at least 0, but is ", buffer_size);
    if (buffer_size == 0) return *this;
    return Dataset(detail::prefetch_stage(stage_, stage_->structure, 1, static_cast<std::size_t>(buffer_size)));
  }

  /// The elements that could be made. What follows damage in a file is dropped too, and the next file is read.
  Dataset ignore_errors(const IgnoreErrorsOptions& options = {}) const {
    return Dataset(detail::ignore_errors_stage(stage_, options.log_warning));
  }

  /// An iterator that makes one pass in each session, and needs no initializer.
  Iterator<Cs...> make_one_shot_iterator(Name name = {}) const {
    detail::require_no_tensors(*stage_, "a one-shot iterator");
    return {detail::default_store(), stage_->structure, stage_, name};
  }

  /// An iterator whose `initializer()` starts a pass, and takes the feeds that this dataset needs.
  Iterator<Cs...> make_initializable_iterator(Name name = {}) const {
    Iterator<Cs...> iterator(detail::graph_of(detail::tensors_needed_by(*stage_)), stage_->structure, nullptr, name);
    iterator.initializer_ = iterator.make_initializer(*this, name.location());
    return iterator;
  }

  /// What is known of each component's shape.
  const std::vector<Shape>& output_shapes() const { return stage_->structure.shapes; }

  /// Starts a pass, for a range-for. Leaving the loop stops the threads of that pass.
  auto begin() const { return detail::LoopIterator<Cs...>(*stage_); }
  /// The end of any pass.
  std::default_sentinel_t end() const { return {}; }

 private:
  template <class> static constexpr bool never = false;
  template <class Function> using ResultOf = std::remove_cvref_t<std::invoke_result_t<Function&, const Value<Cs>&...>>;

  friend const detail::StagePtr& stage_of(const Dataset& dataset) { return dataset.stage_; }

  Dataset between(const char* kind, const Count& first, const Count& end) const {
    return Dataset(
        detail::stride_stage(kind, stage_, checked(first, "skip's count", -1), checked(end, "take's count", -1), 1));
  }

  detail::StagePtr stage_;
};

}  // namespace data
}  // namespace weft
