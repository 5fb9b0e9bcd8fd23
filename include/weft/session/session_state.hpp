#pragma once

#include <atomic>

#include "weft/graph/placer.hpp"
#include "weft/session/arena_pool.hpp"
#include "weft/session/options.hpp"
#include "weft/session/run.hpp"

namespace weft::detail {

/// What all runs of a session share. Callables keep it alive. Savers, freezing and MPI reach the variables
/// through it, which brings in the locks but nothing of the compiler.
struct SessionState {
  SessionState(Graph its_graph, const SessionOptions& its_options);

  void require_open() const;

  Graph graph;
  SessionOptions options;
  Resources resources;
  ArenaPool arenas;
  VariableLock variables;
  StepGate steps;
  Placer placer;
  std::atomic<bool> closed{false};
};

/// An op that sees the session before each run that includes it, while that run has read nothing and holds no lock.
class PreparingOp : public Op {
 public:
  using Op::Op;
  virtual void before_run(const Node& node, SessionState& session) const = 0;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/session/session_state.ipp"
#endif
