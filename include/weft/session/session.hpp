#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/session/callable.hpp"
#include "weft/session/growth.hpp"
#include "weft/session/profile.hpp"

namespace weft {

/// Runs a graph and holds the values of its variables. Any number of threads may run it at once.
class Session {
 public:
  using Feeds = weft::Feeds;

  /// A session on the default graph.
  explicit Session(const SessionOptions& options = {}) : Session(get_default_graph(), options) {}
  /// A session on `graph`, which may still grow.
  explicit Session(const Graph& graph, const SessionOptions& options = {})
      : state_(std::make_shared<detail::SessionState>(graph, options)), cache_(std::make_unique<Cache>()) {}

  /// The graph that this session runs.
  Graph graph() const { return state().graph; }

  /// The full names of the devices: this process's CPU, and in a `distribute::World` each rank's.
  std::vector<std::string> list_devices() const { return detail::available_devices(); }

  /// Computes `fetch`, with the values of `feeds` in place of their tensors. A run that throws changes no variable.
  template <Fetchable F> auto run(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    Fetched<F> results = run_observed(fetch, feeds, nullptr, where);
    return detail::as_returned(results);
  }

  /// Computes the tensor of a name, such as "add:0".
  template <Storable T> xt::xarray<T> run(std::string_view name, const Feeds& feeds = {}, Location where = {}) {
    return run(graph().get_tensor_by_name<T>(name, where), feeds, where);
  }

  /// Runs the operation of a name.
  void run(std::string_view name, const Feeds& feeds = {}, Location where = {}) {
    run(graph().get_operation_by_name(name, where), feeds, where);
  }

  /// Computes a report, such as `report_uninitialized_variables()`.
  template <class Report>
    requires Fetchable<decltype(Report::fetch)>
  auto run(const Report& report, const Feeds& feeds = {}, Location where = {}) {
    return report.finish(run(report.fetch, feeds, where));
  }

  /// Runs `fetch` once, with its effects, and tells where the time went. Profile a run that has been done before.
  template <Fetchable F> Profile profile(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Profiler profiler;
    run_observed(fetch, feeds, &profiler, where);
    return profiler.result();
  }

  /// Makes this the session of `eval()` and `run()` on this thread, for as long as the result lives.
  [[nodiscard]] detail::Scoped<Session*> as_default() & { return {nullptr, this}; }

  /// The session that `as_default` chose; throws if there is none.
  static Session& get_default() {
    Session* session = detail::Scoped<Session*>::current(nullptr);
    if (session == nullptr)
      detail::fail<FailedPreconditionError>(
          "there is no default session; pass one, or keep the result of session.as_default()");
    return *session;
  }

  /// Refuses all further runs. The variables' memory goes with the session and its callables.
  void close() { state().closed = true; }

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
  /// A run of `fetch` that is prepared once, and takes a value for each of the given tensors.
  template <Fetchable F, Storable T, Dim... Dims, TensorLike... More>
  Callable<Fetched<F>, T, detail::ValueOf<More>...> make_callable(const F& fetch, Tensor<T, Dims...> fed,
                                                                  const More&... more) {
    const Location where = detail::Handles::location(fed);
    return callable<F, T, detail::ValueOf<More>...>(fetch, {detail::edge_of(fed), detail::edge_of(more, where)...},
                                                    where);
  }

  /// The library's way to what a session holds.
  friend const std::shared_ptr<detail::SessionState>& state_of(const Session& session) {
    session.state();
    return session.state_;
  }

 private:
  struct Cache {
    static constexpr std::size_t capacity = 64;
    std::mutex mutex;
    detail::GrowthWatch growth;
    std::vector<std::shared_ptr<detail::Executable>> recent;
  };

  detail::SessionState& state() const {
    if (!state_) detail::fail<FailedPreconditionError>("the session was moved from");
    return *state_;
  }

  template <class F>
  Fetched<F> run_observed(const F& fetch, const Feeds& feeds, detail::Observer* observer, Location where) {
    detail::Request request;
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    detail::called_at(where, [&] { prepare(std::move(request), feeds)->run(values_of(feeds), results, observer); });
    return results;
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
    for (const Feed& feed : feeds) {
      const AnyTensor tensor = feed.name_ ? graph().get_tensor_by_name(*feed.name_, feed.location_) : feed.tensor_;
      request.feeds.push_back(detail::edge_of(tensor, feed.location_));
    }
    const std::lock_guard lock(cache_->mutex);
    cache_->growth.note_run(store_of(state_->graph));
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

/// The session that `as_default` chose on this thread; throws if there is none.
inline Session& get_default_session() { return Session::get_default(); }

}  // namespace weft
