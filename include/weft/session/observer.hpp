#pragma once

#include "weft/backend/kernel.hpp"
#include "weft/session/loaded_program.hpp"

namespace weft::detail {

/// Sees each step of a run after it is done.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void before_steps() = 0;
  /// `ports` holds the outputs of a step whose shapes depend on data.
  virtual void after_step(const LoadedProgram& program, const Step& step, const Port* ports) = 0;
};

WEFT_NO_DEVIRTUALIZE inline void show_step(Observer& observer, const LoadedProgram& program, const Step& step,
                                           const Port* ports) {
  observer.after_step(program, step, ports);
}

}  // namespace weft::detail
