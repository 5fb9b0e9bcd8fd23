#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>

#include "weft/distribute/collectives.hpp"
#include "weft/graph/placer.hpp"

namespace weft::distribute {

/// The keyword arguments of a World.
struct WorldOptions {
  /// How long a rank waits for the others before it ends the job; 0 is for ever.
  double timeout_secs = 1800;
};

/// The processes that `mpirun` started, or this one alone. Make one first in `main`; its end waits for all ranks.
class World {
 public:
  /// Initializes MPI, unless the program has done so.
  explicit World(const WorldOptions& options = {}) {
    if (!(options.timeout_secs >= 0)) detail::fail("timeout_secs must be at least 0, not ", options.timeout_secs);
    int is_initialized = 0, is_finalized = 0, threading = 0;
    MPI_Initialized(&is_initialized);
    MPI_Finalized(&is_finalized);
    if (is_finalized != 0 || detail::Link::exists())
      detail::fail<FailedPreconditionError>("a process can have only one World");
    owns_mpi_ = is_initialized == 0;
    if (owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    link_ = std::make_unique<detail::Link>(options.timeout_secs);
    detail::cluster_tasks = size();
    detail::cluster_task = rank();
  }

  ~World() {
    detail::cluster_tasks = detail::cluster_task = 0;
    if (link_->has_left()) return;  // The program has finalized MPI.
    if (std::uncaught_exceptions() > exceptions_ && size() > 1) {
      // Not at once, so that a handler can still say what was thrown.
      std::fprintf(stderr, "weft: rank %d ends the job: it threw an exception\n", rank());
      std::atexit([] { std::fflush(nullptr), MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); });
      return;
    }
    link_->leave();
    if (owns_mpi_) MPI_Finalize();
  }

  World(const World&) = delete;
  World& operator=(const World&) = delete;

  /// This process's number, from 0.
  int rank() const { return link_->rank(); }
  /// The number of processes.
  int size() const { return link_->size(); }
  /// Whether this is rank 0, which writes the files.
  bool is_chief() const { return rank() == detail::chief; }

  /// The sum of the values that all ranks pass.
  double sum(double value) const { return detail::sum_over_ranks({value}, "World::sum")[0]; }
  /// Waits until all ranks have called it.
  void barrier() const { detail::sum_over_ranks({0}, "a barrier"); }

 private:
  std::unique_ptr<detail::Link> link_;
  bool owns_mpi_ = false;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace weft::distribute
