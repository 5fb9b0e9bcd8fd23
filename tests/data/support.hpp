#pragma once

#include <weft/data.hpp>
#include <weft/io/file.hpp>

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::pipelines {

namespace data = weft::data;
using Longs = xt::xarray<std::int64_t>;
using Numbers = data::Dataset<std::int64_t>;
using Lines = data::Dataset<std::string>;
using tf::detail::concat;

/// "3" for a scalar, and "[1, 2]" for the elements of any other array.
template <class T> std::string text_of(const xt::xarray<T>& array) {
  const std::string elements = tf::detail::comma_separated(array);
  return array.dimension() == 0 ? elements : '[' + elements + ']';
}

/// What up to `most` runs give before the end, with "!" for an error.
template <class T> std::string drain(tf::Session& session, const tf::Tensor<T>& next, int most = 1000) {
  std::string text;
  for (int run = 0; run < most; ++run) {
    try {
      text += text_of(session.run(next)) + ' ';
    } catch (const tf::OutOfRangeError&) {
      break;
    } catch (const std::exception&) {
      text += "! ";
    }
  }
  return text.substr(0, text.size() - 1);
}

/// The same for a pass over a dataset.
template <class C> std::string elements(const data::Dataset<C>& dataset) {
  Fresh fresh;
  return drain(fresh.session, dataset.make_one_shot_iterator().get_next());
}

/// The numbers of a dataset, but an InvalidArgumentError in place of `bad`.
inline Numbers failing_at(const Numbers& numbers, std::int64_t bad, int threads = 1) {
  const auto check = [bad](const Longs& x) {
    if (x() == bad) tf::detail::fail("bad ", bad);
    return x();
  };
  return numbers.map(check, {.num_parallel_calls = threads});
}

inline void await(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::yield();
}

/// The text of each warning while it lives.
struct Warnings {
  Warnings() : before(tf::set_warning_handler([](const std::string& message) { text += message; })) { text.clear(); }
  ~Warnings() { tf::set_warning_handler(before); }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;

  static inline std::string text;
  tf::WarningHandler before;
};

}  // namespace test::pipelines
