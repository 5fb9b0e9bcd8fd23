#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/config.hpp"
#include "weft/graph/device.hpp"
#include "weft/session/executable.hpp"
#include "weft/session/growth.hpp"
#include "weft/session/profiler.hpp"
#include "weft/session/session.hpp"

namespace weft {

/// The plans of the latest requests, the most recent first.
struct Session::Cache {
  static constexpr std::size_t capacity = 64;
  std::mutex mutex;
  detail::GrowthWatch growth;
  detail::List<std::shared_ptr<detail::Executable>> recent;
};

WEFT_INLINE Session::Session(const SessionOptions& options) : Session(get_default_graph(), options) {}

WEFT_INLINE Session::Session(const Graph& graph, const SessionOptions& options)
    : state_(detail::share(new detail::SessionState(graph, options))), cache_(std::make_unique<Cache>()) {}

WEFT_INLINE Session::Session(Session&& other) noexcept = default;
WEFT_INLINE Session& Session::operator=(Session&& other) noexcept = default;
WEFT_INLINE Session::~Session() = default;

WEFT_INLINE Graph Session::graph() const { return state().graph; }

WEFT_INLINE std::vector<std::string> Session::list_devices() const {
  return detail::available_devices(state().options.devices.size());
}

WEFT_INLINE void Session::run(std::string_view name, const Feeds& feeds, Location where) {
  run(graph().get_operation_by_name(name, where), feeds, where);
}

WEFT_INLINE detail::Scoped<Session*> Session::as_default() & { return {nullptr, this}; }

WEFT_INLINE Session& Session::get_default() {
  Session* session = detail::Scoped<Session*>::current(nullptr);
  if (session == nullptr)
    detail::fail<FailedPreconditionError>(
        "there is no default session; pass one, or keep the result of session.as_default()");
  return *session;
}

WEFT_INLINE void Session::close() { state().closed = true; }

WEFT_INLINE detail::SessionState& Session::state() const {
  if (!state_) detail::fail<FailedPreconditionError>("the session was moved from");
  return *state_;
}

WEFT_INLINE void Session::run_request(detail::Request& request, const Feeds& feeds, detail::ResultBuffers results,
                                      Location where) {
  detail::called_at(where, [&] { cached_plan(request, feeds)->run(values_of(feeds), results); });
}

WEFT_INLINE Profile Session::profile_request(detail::Request& request, const Feeds& feeds,
                                             detail::ResultBuffers results, Location where) {
  detail::Profiler profiler;
  detail::called_at(where, [&] { cached_plan(request, feeds)->run(values_of(feeds), results, &profiler); });
  return profiler.result();
}

WEFT_INLINE Explanation Session::explain_request(detail::Request& request, const Feeds& feeds, Location where) {
  return detail::called_at(where, [&] { return cached_plan(request, feeds)->explain(values_of(feeds)); });
}

WEFT_INLINE std::shared_ptr<detail::Executable> Session::plan(detail::Request& request, Location where) const {
  return detail::called_at(where, [&] {
    state();
    return detail::share(new detail::Executable(state_, std::move(request)));
  });
}

template <class Visit> void Session::for_each_leaf(const Feeds& feeds, const Visit& visit) {
  for (const Feed& feed : feeds) feed.parts_ ? for_each_leaf(*feed.parts_, visit) : visit(feed);
}

WEFT_INLINE detail::List<detail::FedValue> Session::values_of(const Feeds& feeds) {
  detail::List<detail::FedValue> values;
  values.reserve(feeds.size());
  for_each_leaf(feeds, [&](const Feed& feed) { values.push_back(feed.value_); });
  return values;
}

WEFT_INLINE std::shared_ptr<detail::Executable> Session::cached_plan(detail::Request& request, const Feeds& feeds) {
  state();
  for_each_leaf(feeds, [&](const Feed& feed) {
    const AnyTensor tensor = feed.name_ ? graph().get_tensor_by_name(*feed.name_, feed.location_) : feed.tensor_;
    request.feeds.push_back(detail::edge_of(tensor, feed.location_));
  });
  const std::lock_guard lock(cache_->mutex);
  cache_->growth.note_run(store_of(state_->graph));
  auto& recent = cache_->recent;
  const std::size_t found = recent.index_where([&](const auto& known) { return known->request() == request; });
  if (found < recent.size()) {
    recent.move_to_front(found);
  } else {
    recent.insert(recent.begin(), detail::share(new detail::Executable(state_, std::move(request))));
    if (recent.size() > Cache::capacity) recent.pop_back();
  }
  return recent[0];
}

WEFT_INLINE Session& get_default_session() { return Session::get_default(); }

}  // namespace weft
