#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "an empty var_list is refused") {
  const tf::Variable body(1.0, {"body"}), head(2.0, {"head"});
  const tf::Scalar<double> loss = body * head;
  const auto mistyped = tf::trainable_variables("haed");
  tf::train::GradientDescentOptimizer optimizer(0.1);
  CHECK_FAILS(InvalidArgumentError, "var_list is empty", optimizer.minimize(loss, {.var_list = mistyped}));
  CHECK_FAILS(InvalidArgumentError, "var_list is empty", optimizer.minimize(loss, {.var_list = {}}));
  CHECK_FAILS(InvalidArgumentError, "var_list is empty", optimizer.compute_gradients(loss, {.var_list = mistyped}));
  CHECK_FAILS(InvalidArgumentError, "var_list is empty", tf::train::LBFGSOptimizer(loss, {.var_list = mistyped}));

  tf::train::ComputeGradientsOptions options;
  CHECK(optimizer.compute_gradients(loss, options).size() == 2);
  options.var_list.emplace_back(head);
  CHECK(optimizer.compute_gradients(loss, options).size() == 1);
  options.var_list = {head, body};
  CHECK(optimizer.compute_gradients(loss, options)[0].second.is(head));
}

TEST_CASE_METHOD(Fresh, "an empty decay_var_list decays nothing") {
  const tf::Variable w(1.0, {"w"});
  const tf::train::GradientPairs<double> flat{{tf::constant(0.0), w}};
  const auto none = tf::train::AdamWOptimizer(1, {.weight_decay = 0.5, .decay_var_list = tf::trainable_variables("v")})
                        .apply_gradients(flat);
  const auto all = tf::train::AdamWOptimizer(1, {.weight_decay = 0.5}).apply_gradients(flat);
  initialize();
  session.run(none);
  CHECK(session.run(w)() == 1);
  session.run(all);
  CHECK(session.run(w)() == 0.5);
}

}  // namespace test
