#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "weft/session/callable.hpp"

namespace weft {

/// Runs a graph and holds the values of its variables. Any number of threads may run it at once.
class Session {
 public:
  /// A session on the default graph.
  explicit Session(const SessionOptions& options = {}) : Session(get_default_graph(), options) {}
  /// A session on `graph`, which may still grow.
  explicit Session(const Graph& graph, const SessionOptions& options = {})
      : state_(std::make_shared<detail::SessionState>(graph, options)), cache_(std::make_unique<Cache>()) {}

  /// The graph that this session runs.
  Graph graph() const { return state().graph; }

  /// Computes `fetch`, with the values of `feeds` in place of their tensors. A run that throws changes no variable.
  template <Fetchable F> auto run(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Request request;
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    detail::called_at(where, [&] { prepare(std::move(request), feeds)->run(values_of(feeds), results); });
    return detail::as_returned(results);
  }

  /// Tells which kernels `run` would call, without running any.
  template <Fetchable F> Explanation explain(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Request request;
    detail::FetchTraits<F>::list(fetch, request, where);
    return detail::called_at(where, [&] { return prepare(std::move(request), feeds)->explain(values_of(feeds)); });
  }

  /// Plans a run once, for calls that pass a value for each of the `fed` tensors.
  template <Fetchable F> Callable<Fetched<F>> make_callable(const F& fetch, Location where = {}) {
    return callable<F>(fetch, {}, where);
  }
  template <Fetchable F, Element T, Dim... Dims, TensorLike... More>
  Callable<Fetched<F>, T, detail::ValueOf<More>...> make_callable(const F& fetch, Tensor<T, Dims...> fed,
                                                                  const More&... more) {
    const Location where = detail::Handles::location(fed);
    return callable<F, T, detail::ValueOf<More>...>(fetch, {detail::edge_of(fed), detail::edge_of(more, where)...},
                                                    where);
  }

 private:
  struct Cache {
    static constexpr std::size_t capacity = 64;
    std::mutex mutex;
    std::vector<std::shared_ptr<detail::Executable>> recent;
  };

  detail::SessionState& state() const {
    if (!state_) detail::fail<FailedPreconditionError>("the session was moved from");
    return *state_;
  }

  template <class F, class... Fed>
  Callable<Fetched<F>, Fed...> callable(const F& fetch, detail::Edges fed, Location where) {
    detail::Request request{{}, {}, std::move(fed)};
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    return {detail::called_at(where, [&] { return plan(std::move(request)); }), std::move(results), where};
  }

  std::shared_ptr<detail::Executable> plan(detail::Request request) const {
    state();
    return std::make_shared<detail::Executable>(state_, std::move(request));
  }

  static std::vector<detail::FedValue> values_of(const Feeds& feeds) {
    std::vector<detail::FedValue> values;
    values.reserve(feeds.size());
    for (const Feed& feed : feeds) values.push_back(feed.value_);
    return values;
  }

  std::shared_ptr<detail::Executable> prepare(detail::Request request, const Feeds& feeds) {
    state();
    for (const Feed& feed : feeds) request.feeds.push_back(detail::edge_of(feed.tensor_, feed.location_));
    const std::lock_guard lock(cache_->mutex);
    auto& recent = cache_->recent;
    auto found =
        std::find_if(recent.begin(), recent.end(), [&](const auto& known) { return known->request() == request; });
    if (found == recent.end()) {
      auto executable = plan(std::move(request));
      if (recent.size() == Cache::capacity) recent.pop_back();
      found = recent.insert(recent.end(), std::move(executable));
    }
    std::rotate(recent.begin(), found, found + 1);
    return recent[0];
  }

  std::shared_ptr<detail::SessionState> state_;
  std::unique_ptr<Cache> cache_;
};

}  // namespace weft
