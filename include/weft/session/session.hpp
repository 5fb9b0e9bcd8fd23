#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/graph/scoped.hpp"
#include "weft/session/braced_fetch.hpp"
#include "weft/session/callable.hpp"
#include "weft/session/options.hpp"
#include "weft/session/profile.hpp"

namespace weft {
namespace detail {

struct SessionState;

}  // namespace detail

/// Runs a graph and holds the values of its variables. Any number of threads may run it at once.
class Session {
 public:
  using Feeds = weft::Feeds;

  /// A session on the default graph.
  explicit Session(const SessionOptions& options = {});
  /// A session on `graph`, which may still grow.
  explicit Session(const Graph& graph, const SessionOptions& options = {});
  /// A session can be moved but not copied. The one moved from refuses every call.
  Session(Session&& other) noexcept;
  /// Ends this session and takes over the other.
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// The graph that this session runs.
  Graph graph() const;

  /// The full names of the devices: the CPU and the session's GPUs, and in a `distribute::World` each rank's.
  std::vector<std::string> list_devices() const;

  /// Computes `fetch`, with the values of `feeds` in place of their tensors. A run that throws changes no variable.
  template <Fetchable F> auto run(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Request request;
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    run_request(request, feeds, detail::result_buffers(results), where);
    return detail::as_returned(results);
  }

#define WEFT_BRACED_RUN(T)                                                                                       \
  /** Computes tensors of one dtype and operations, in braces. It gives a `std::array` with a value for each. */ \
  template <std::size_t Count>                                                                                   \
  auto run(const detail::ListedFetch<T>(&fetches)[Count], const Feeds& feeds = {}, Location where = {}) {        \
    return detail::run_listed(fetches, [&](const auto& sorted) { return run(sorted, feeds, where); });           \
  }
  WEFT_FOR_ELEMENTS(WEFT_BRACED_RUN)
  WEFT_BRACED_RUN(std::string)
#undef WEFT_BRACED_RUN

  /// Runs the operations in braces.
  template <std::same_as<Operation> O, std::size_t Count>
  void run(const O (&operations)[Count], const Feeds& feeds = {}, Location where = {}) {
    run(std::vector(operations, operations + Count), feeds, where);
  }

  /// Refuses braces with several dtypes. Being const, it is chosen only if nothing else fits.
  template <std::size_t Count> void run(const detail::MixedFetch (&)[Count], const Feeds& /*feeds*/ = {}) const {
    static_assert(Count == 0, "weft: tensors in braces must have one dtype; fetch std::tuple{a, b} for several");
  }

  /// Computes the tensor of a name, such as "add:0".
  template <Storable T> xt::xarray<T> run(std::string_view name, const Feeds& feeds = {}, Location where = {}) {
    return run(graph().get_tensor_by_name<T>(name, where), feeds, where);
  }

  /// Runs the operation of a name.
  void run(std::string_view name, const Feeds& feeds = {}, Location where = {});

  /// Computes a report, such as `report_uninitialized_variables()`.
  template <class Report>
    requires Fetchable<decltype(Report::fetch)>
  auto run(const Report& report, const Feeds& feeds = {}, Location where = {}) {
    return report.finish(run(report.fetch, feeds, where));
  }

  /// Runs `fetch` once, with its effects, and tells where the time went. Profile a run that has been done before.
  template <Fetchable F> Profile profile(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Request request;
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    return profile_request(request, feeds, detail::result_buffers(results), where);
  }

  /// Makes this the session of `eval()` and `run()` on this thread, for as long as the result lives.
  [[nodiscard]] detail::Scoped<Session*> as_default() &;

  /// The session that `as_default` chose; throws if there is none.
  static Session& get_default();

  /// Refuses all further runs. The variables' memory goes with the session and its callables.
  void close();

  /// Tells which kernels `run` would call, without running any.
  template <Fetchable F> Explanation explain(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Request request;
    detail::FetchTraits<F>::list(fetch, request, where);
    return explain_request(request, feeds, where);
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

  /// The same for fed tensors of which some are in structures, such as an LSTM's state. Calls may pass those whole.
  template <Fetchable F, class... Fed>
    requires(detail::HasParts<Fed> || ...)
  auto make_callable(const F& fetch, const Fed&... fed) {
    return std::apply([&](const auto&... tensor) { return make_callable(fetch, tensor...); }, detail::leaves(fed...));
  }

  /// The library's way to what a session holds.
  friend const std::shared_ptr<detail::SessionState>& state_of(const Session& session) {
    session.state();
    return session.state_;
  }

 private:
  struct Cache;

  template <class F, class... Fed>
  Callable<Fetched<F>, Fed...> callable(const F& fetch, detail::Edges fed, Location where) {
    detail::Request request{{}, {}, std::move(fed)};
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    return {plan(request, where), std::move(results), where};
  }

  detail::SessionState& state() const;

  // These take over the contents of `request`, which lists the fetches.
  void run_request(detail::Request& request, const Feeds& feeds, detail::ResultBuffers results, Location where);
  Profile profile_request(detail::Request& request, const Feeds& feeds, detail::ResultBuffers results, Location where);
  Explanation explain_request(detail::Request& request, const Feeds& feeds, Location where);
  std::shared_ptr<detail::Executable> plan(detail::Request& request, Location where) const;
  std::shared_ptr<detail::Executable> cached_plan(detail::Request& request, const Feeds& feeds);

  template <class Visit> static void for_each_leaf(const Feeds& feeds, const Visit& visit);
  static detail::List<detail::FedValue> values_of(const Feeds& feeds);

  std::shared_ptr<detail::SessionState> state_;
  std::unique_ptr<Cache> cache_;
};

/// The session that `as_default` chose on this thread; throws if there is none.
Session& get_default_session();

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/session/session.ipp"
#endif
