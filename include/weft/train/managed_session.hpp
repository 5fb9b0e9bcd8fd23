#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "weft/train/supervisor.hpp"

namespace weft::train {

/// A Supervisor's session, whose end stops the Supervisor.
class ManagedSession : public Session {
 public:
  ManagedSession(const ManagedSession&) = delete;
  ManagedSession& operator=(const ManagedSession&) = delete;
  ~ManagedSession() {
    try {
      supervisor_.finish();
    } catch (...) {
      detail::warn("supervised training failed: " + detail::message_of(std::current_exception()));
    }
  }

  using Session::run;

  /// As in a Session, but a training run also computes the summaries when they are due.
  template <Fetchable F> auto run(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    std::optional<detail::TimedSummaries>& summaries = supervisor_.summaries_;
    if (!summaries || !summaries->chore.is_due()) return Session::run(fetch, feeds, where);
    detail::Request request;
    detail::FetchTraits<F>::list(fetch, request, where);
    if (!summaries->can_join(request)) return Session::run(fetch, feeds, where);
    summaries->chore.note_attended();
    const std::int64_t step = supervisor_.step_in(*this);
    auto results = Session::run(std::tuple<const F&, const Tensor<std::string>&>(fetch, summaries->op), feeds, where);
    supervisor_.coord().stop_on_exception([&] { summaries->record(std::get<1>(results), step); });
    return detail::as_returned(std::get<0>(results));
  }

 private:
  friend Supervisor;

  ManagedSession(Supervisor& supervisor, const SessionOptions& options)
      : Session(supervisor.graph_, options), supervisor_(supervisor) {
    if (std::exchange(supervisor.has_started_, true)) {
      detail::fail<FailedPreconditionError>("a Supervisor manages only one session");
    }
    try {
      supervisor.start(*this);
    } catch (...) {
      supervisor.finish(false);
      throw;
    }
  }

  Supervisor& supervisor_;
};

inline ManagedSession Supervisor::managed_session(const SessionOptions& options) { return {*this, options}; }

}  // namespace weft::train
