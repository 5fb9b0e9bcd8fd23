// The log that events.py reads.
#pragma once

#include <weft/summary.hpp>
#include <weft/weft.hpp>
#include <xtensor/generators/xbuilder.hpp>

#include <limits>
#include <string>
#include <vector>

namespace interop {

/// Fits `w` to `3 * w * w = 12` through a loop, by steps whose sizes events.py works out too.
inline void write_events(const std::string& folder) {
  namespace tf = weft;
  using F = tf::Tensor<float>;
  const tf::Variable w(1.F, {.name = "w"});
  const F squares =
      tf::scan([&](F sum, F scale) { return F(sum + F(scale * F(w * w))); }, F(tf::ones({3})), F(tf::constant(0.F)));
  const F loss = tf::squared_difference(F(tf::gather(squares, 2)), 12);
  const tf::Operation train = tf::train::GradientDescentOptimizer(0.002).minimize(loss);

  xt::xarray<float> ramp = xt::arange<float>(72) / 8;
  ramp.reshape({2, 3, 4, 3});
  xt::xarray<float> broken = ramp - 2;
  broken(1, 2, 3, 1) = std::numeric_limits<float>::quiet_NaN();
  tf::summary::scalar("loss (训练)", loss);
  tf::summary::histogram("spread", ramp - 2);
  tf::summary::image("ramp", ramp);
  tf::summary::image("broken", broken);
  tf::summary::text("plain", std::vector<std::string>{"**a** <b>c</b> &amp; [d](e)\n  # f",
                                                      "```\n<i>g</i>\n`\2``\2`\r````\n*h*", "\xFF"});
  tf::summary::text("rich", "**a**", {.markdown = true});
  const auto summaries = tf::summary::merge_all();

  tf::Session session;
  session.run(tf::global_variables_initializer());
  tf::summary::FileWriter writer(folder, session.graph());
  writer.add_session_log(tf::summary::SessionLog::start);
  for (int step = 0; step < 20; ++step) {
    writer.add_summary(session.run(summaries), step);
    writer.add_scalar("half \xFF", step / 2.0, step);
    session.run(train);
  }
  // As a resumed run would, this takes back the steps from 15 on.
  writer.add_session_log(tf::summary::SessionLog::start, 15);
  writer.close();
}

}  // namespace interop
