// The files of this folder hold the code of the pages of the same names in docs/, and test what the pages say of it.
// scripts/snippets.py copies the lines between two like marks into a page.
#pragma once

#include <filesystem>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test {

/// A fixture that also works in an empty folder, so that a page can name its files plainly.
struct Page : Fresh {
  TemporaryFolder folder;
  WorkingDirectory in_it{folder.path()};
};

/// A page that trains: a variable that the optimizer moves from 0 to 3.
struct TrainingPage : Page {
  TrainingPage() { initialize(); }

  tf::Variable<float, 1> weight = tf::get_variable<float, 1>("weight", tf::zeros_initializer());
  tf::Scalar<float> loss = tf::reduce_sum(tf::square(weight - 3));
  tf::Operation train = tf::train::GradientDescentOptimizer(0.25).minimize(loss);
};

}  // namespace test
