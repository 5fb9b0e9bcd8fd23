#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "weft/summary/summary_op.hpp"

namespace weft {
namespace detail {

/// Counts values in TensorFlow's buckets, whose upper limits grow by a tenth from 1e-12 on either side of 0.
class HistogramCounts {
 public:
  void add(double value) {
    if (!std::isfinite(value)) fail("a histogram cannot count ", value);
    counts_[static_cast<std::size_t>(std::upper_bound(limits().begin(), limits().end() - 1, value) -
                                     limits().begin())]++;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    num_++;
    sum_ += value;
    sum_squares_ += value * value;
  }

  /// A run of empty buckets becomes one.
  WireWriter encode() const {
    std::vector<double> ends, counts;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      if (counts_[i] == 0 && i + 1 < counts_.size() && counts_[i + 1] == 0) continue;
      ends.push_back(limits()[i]);
      counts.push_back(counts_[i]);
    }
    WireWriter message;
    message.add(1, min_).add(2, max_).add(3, num_).add(4, sum_).add(5, sum_squares_);
    return message.add_packed(6, ends).add_packed(7, counts);
  }

 private:
  static constexpr double largest = std::numeric_limits<double>::max();

  static const std::vector<double>& limits() {
    static const std::vector<double> all = [] {
      std::vector<double> positive{1e-12};
      while (positive.back() * 1.1 < 1e20) positive.push_back(positive.back() * 1.1);
      positive.push_back(largest);
      std::vector<double> both;
      for (auto limit = positive.rbegin(); limit != positive.rend(); ++limit) both.push_back(-*limit);
      both.push_back(0);
      both.insert(both.end(), positive.begin(), positive.end());
      return both;
    }();
    return all;
  }

  std::vector<double> counts_ = std::vector<double>(limits().size());
  double min_ = largest, max_ = -largest, num_ = 0, sum_ = 0, sum_squares_ = 0;
};

struct HistogramSummary {
  static constexpr auto type = "HistogramSummary";

  std::string operator()(const Summarized& x) const {
    HistogramCounts histogram;
    visit_dtype(x.dtype, [&]<class T>(T /*zero*/) {
      for (const T value : x.values<T>()) histogram.add(convert<double>(value));
    });
    return proto::summary_of(proto::tagged(tag).add(5, histogram.encode()));
  }

  std::string tag{};
  WEFT_ATTRIBUTES(tag)
};

}  // namespace detail

namespace summary {

/// A summary of how a tensor's values are spread. A run throws if one is NaN or infinite.
template <detail::TensorOrValue X>
  requires Numeric<detail::ElementOf<X>>
Scalar<std::string> histogram(Name name, const X& values, const Options& options = {}) {
  return detail::add_summary_op(detail::HistogramSummary{}, name, detail::summarized_edge(values, name.location()),
                                options.collections);
}

}  // namespace summary
}  // namespace weft
