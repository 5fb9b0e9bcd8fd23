#include "support/progress.hpp"

#include <indicators/progress_bar.hpp>

#include <iomanip>
#include <iostream>
#include <sstream>

namespace example {
namespace {

bool is_terminal() {
  static const bool has_width = indicators::terminal_width() != 0;
  return has_width;
}

}  // namespace

void Progress::step(double loss) {
  total_loss_ += loss;
  if (++done_ == steps_) return draw(true);
  if (!is_terminal() || Clock::now() - drawn_ < std::chrono::milliseconds(50)) return;
  drawn_ = Clock::now();
  draw(false);
}

void Progress::finish() const {
  if (done_ > 0 && done_ < steps_) draw(true);
}

void Progress::draw(bool is_last) const {
  std::ostringstream figures;
  figures << std::fixed << " loss " << std::setprecision(4) << total_loss_ / static_cast<double>(done_) << "  "
          << std::setprecision(1) << std::chrono::duration<double>(Clock::now() - start_).count() << " s";
  if (!is_terminal()) {
    std::cout << label_ << ' ' << figures.str() << '\n' << std::flush;
    return;
  }
  namespace option = indicators::option;
  indicators::ProgressBar bar(option::PrefixText(label_ + ' '), option::PostfixText(figures.str()),
                              option::BarWidth(30), option::MaxProgress(steps_), option::Completed(is_last));
  bar.set_progress(done_);
}

}  // namespace example
