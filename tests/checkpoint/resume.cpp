#include "checkpoint/support.hpp"

namespace test::checkpoints {

/// A random walk that draws from every kind of random op, also in a loop's body.
struct Walk : Fresh {
  explicit Walk(tf::Seed seed) {
    if (seed) tf::set_random_seed(*seed);
    position = tf::Variable<float>(tf::random_normal({4}), {.name = "position"});
    const auto add_noise = [](tf::Tensor<float> sum, tf::Tensor<float> x) -> tf::Tensor<float> {
      return sum + x * tf::random_uniform({4});
    };
    const tf::Tensor<float> looped = tf::scan(add_noise, tf::constant(Floats{1, 2}), tf::random_gamma({4}, 2.0F));
    step = position.assign_add(tf::nn::dropout(tf::random_shuffle(tf::reduce_sum(looped, 0)), 0.25));
  }

  AnyArray after_steps(int count) {
    for (int i = 0; i < count; ++i) session.run(step);
    return session.run(position);
  }

  tf::Variable<float> position;
  tf::Tensor<float> step;
};

TEST_CASE("a resumed run draws the same random bits as an unbroken one") {
  const TemporaryFolder folder;
  for (const tf::Seed seed : {tf::Seed(), tf::Seed(5)}) {
    Walk unbroken(seed);
    unbroken.initialize();
    unbroken.after_steps(3);
    Saver().save(unbroken.session, folder / "m");
    const AnyArray wanted = unbroken.after_steps(3);
    CHECK(tf::train::list_variables(folder.path()).size() == 1);

    Walk resumed(seed);
    for (int again = 0; again < 2; ++again) {
      Saver().restore(resumed.session, folder / "m");
      CHECK(resumed.after_steps(3) == wanted);
    }
    Saver({.resume = false}).restore(resumed.session, folder / "m");
    CHECK(resumed.after_steps(3) != wanted);
  }
}

TEST_CASE_METHOD(Saving, "only a restore of a whole run resumes it") {
  const tf::Variable a(1.0F), b(2.0F);
  const tf::Tensor<float> noise = tf::random_uniform({4});
  initialize();
  Saver().save(session, prefix);
  const AnyArray next = session.run(noise);
  Saver({a}).restore(session, prefix);
  CHECK(AnyArray(session.run(noise)) != next);
  {
    Fresh smaller;
    const tf::Variable only(1.0F);
    Saver().restore(smaller.session, prefix);
    const tf::Tensor<float> other = tf::random_uniform({4});
    Saver().restore(smaller.session, prefix);
    CHECK(AnyArray(smaller.session.run(other)) != next);
  }
  Saver({a, b}).restore(session, prefix);
  CHECK(AnyArray(session.run(noise)) == next);
}

TEST_CASE_METHOD(Saving, "a state that does not fit its op gives a warning, and one from a later release an error") {
  using tf::detail::WireWriter;
  const tf::Variable w(0.0F, {.name = "w"});
  tf::random_uniform({4}, {.name = "noise"});
  const auto restore = [&](int version, float value) {
    const WireWriter entry = WireWriter().add(1, "noise").add(2, "RandomUniform").add(3, "?");
    write_checkpoint(prefix,
                     {{"w", value}, {tf::detail::resume_key, WireWriter().add(1, version).add(2, entry).bytes()}});
    Saver().restore(session, prefix);
  };
  const CaughtWarnings warnings;
  restore(1, 3);
  CHECK_THAT(CaughtWarnings::text, ContainsSubstring("'noise' does not resume"));
  CHECK_FAILS(UnimplementedError, "later release", restore(2, 4));
  CHECK(session.run(w)() == 3);
}

TEST_CASE_METHOD(Fresh, "a checkpoint that an earlier release wrote still resumes") {
  const tf::Variable drawn(Floats{0, 0, 0}, {.name = "next_draw"});
  const tf::Variable step(std::int64_t{0}, {.name = "global_step"});
  const tf::Tensor<float> noise = tf::random_uniform({3}, {.name = "noise"});
  Saver().restore(session, tf::train::latest_checkpoint(stored_file("checkpoint")).value());
  CHECK(session.run(step)() == 7);
  CHECK(AnyArray(session.run(noise)) == AnyArray(session.run(drawn)));
}

}  // namespace test::checkpoints
