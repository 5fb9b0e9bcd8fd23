// loops.jsonl: the small programs of op_cases/loops.py.
#include <tuple>

#include "harness.hpp"

namespace conformance {
namespace {

template <class T> void add_collecting_loops(Ops& ops) {
  using Tensor = tf::Tensor<T>;
  using Array = tf::TensorArray<T>;
  using Count = tf::Scalar<int>;
  ops.add("map_fn", [](Case& c) {
    return tf::map_fn([&](const Tensor& row) { return tf::sin(row * c.input<T>(1)); }, c.input<T>(0));
  });
  ops.add("scan", [](Case& c) {
    return tf::scan([](const Tensor& state, const Tensor& row) { return tf::sin(state * row); }, c.input<T>(0),
                    c.input<T>(1), {.reverse = c.attr<bool>("reverse")});
  });
  ops.add("shape_invariants", [](Case& c) {
    const auto step = [&](const Count& i, const Tensor& so_far) {
      const Tensor factor = c.attr<bool>("reads") ? tf::reduce_sum(so_far, 0) : Tensor(tf::cast<T>(i));
      return std::tuple{i + 1, tf::concat({so_far, tf::sin(c.input<T>(1) * factor)}, 0)};
    };
    return std::get<1>(tf::while_loop([](const Count& i, const Tensor& /*so_far*/) { return i < 3; }, step,
                                      std::tuple{0, c.input<T>(0)},
                                      {.shape_invariants = {tf::Shape{}, {tf::None, tf::None}}}));
  });
  ops.add("array_recurrence", [](Case& c) {
    const Array inputs = Array(0, {.dynamic_size = true}).unstack(c.input<T>(0));
    const auto step = [&](const Count& i, const Array& states) {
      return std::tuple{i + 1, states.write(i + 1, tf::sin(states.read(i) * inputs.read(i)))};
    };
    const auto goes_on = [&](const Count& i, const Array& /*states*/) { return i < inputs.size(); };
    const Array first = Array(1, {.dynamic_size = true}).write(0, c.input<T>(1));
    return std::get<1>(tf::while_loop(goes_on, step, std::tuple{0, first})).stack();
  });
  ops.add("array_scatter_gather",
          [](Case& c) { return Array(3).scatter(c.input<int>(1), c.input<T>(0)).gather(c.input<int>(2)); });
  ops.add("array_split_concat", [](Case& c) {
    const Array array = Array(3, {.infer_shape = false}).split(c.input<T>(0), c.input<int>(1));
    return Array(2, {.infer_shape = false}).write(0, array.read(2)).write(1, array.read(0)).concat();
  });
}

const Family loop_family(&add_collecting_loops<float>, &add_collecting_loops<double>);

}  // namespace
}  // namespace conformance
