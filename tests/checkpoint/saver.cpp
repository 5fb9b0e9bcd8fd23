#include <atomic>
#include <future>

#include "checkpoint/support.hpp"

namespace test::checkpoints {

Names indexes_in(const std::string& folder) {
  Names names = list_folder(folder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".index"); });
  return names;
}

TEST_CASE_METHOD(Saving, "a Saver writes TensorFlow's files") {
  CHECK_FAILS(InvalidArgumentError, "no variables", Saver());
  const tf::Variable w(Floats{1, 2}, {.name = "w"});
  const Saver saver;
  CHECK(!tf::train::latest_checkpoint(folder.path()));
  CHECK_FAILS(FailedPreconditionError, "'w' is not initialized", saver.save(session, prefix));
  CHECK(list_folder(folder.path()).empty());

  initialize();
  const std::string saved = saver.save(session, folder / "new/m", {.global_step = 7});
  CHECK(saved == folder / "new/m-7");
  CHECK(list_folder(folder / "new") == Names{"checkpoint", "m-7.data-00000-of-00001", "m-7.index"});
  CHECK(tf::io::read_file(folder / "new/checkpoint") ==
        "model_checkpoint_path: \"" + saved + "\"\nall_model_checkpoint_paths: \"" + saved + "\"\n");
  CHECK_FAILS(InvalidArgumentError, "is a folder", saver.save(session, folder / "new/"));

  std::filesystem::rename(folder / "new", folder / "moved");
  tf::Session other;
  saver.restore(other, tf::train::latest_checkpoint(folder / "moved").value());
  CHECK(near(other.run(w), {1, 2}));
}

TEST_CASE_METHOD(Saving, "a Saver keeps its own latest checkpoints") {
  const auto step = tf::train::get_or_create_global_step();
  const auto advance = step.assign_add(1);
  const auto save_seven = [&](const Saver& saver, const std::string& name) {
    initialize();
    for (int i = 0; i < 7; ++i, session.run(advance))
      saver.save(session, folder / (name + "/m"), {.global_step = step});
    return tf::train::get_checkpoint_state(folder / name).value().all_model_checkpoint_paths;
  };
  CHECK(save_seven(Saver(), "five").size() == 5);
  CHECK(save_seven(Saver({.max_to_keep = 0}), "all").size() == 1);
  CHECK(indexes_in(folder / "all").size() == 7);
  const Names two = save_seven(Saver({.max_to_keep = 2}), "two");
  CHECK(two == Names{folder / "two/m-5", folder / "two/m-6"});
  CHECK(list_folder(folder / "two").size() == 5);

  const Saver one({.max_to_keep = 1});
  one.save(session, folder / "two/m-3");
  one.save(session, folder / "two/./m-3");
  CHECK(indexes_in(folder / "two") == Names{"m-3.index", "m-5.index", "m-6.index"});
  one.recover_last_checkpoints(two);
  one.save(session, folder / "two/m");
  CHECK(list_folder(folder / "two") ==
        Names{"checkpoint", "m-3.data-00000-of-00001", "m-3.index", "m.data-00000-of-00001", "m.index"});
}

TEST_CASE_METHOD(Saving, "a restore may be partial or renamed, and one that fails changes nothing") {
  write_checkpoint(prefix,
                   {{"a", Floats{1, 2}}, {"longer", Floats{1, 2, 3}}, {"whole", Ints{1, 2}}, {"z", Floats{3, 4}}});
  const tf::Variable a(Floats{0, 0}, {.name = "a"}), v(Floats{0, 0}, {.name = "v"});
  initialize();
  CHECK_FAILS(NotFoundError, "lacks [v]; it has [a, longer, whole, z]", Saver().restore(session, prefix));
  CHECK_FAILS(InvalidArgumentError, "float32 of shape (3)", Saver({{"a", a}, {"longer", v}}).restore(session, prefix));
  CHECK_FAILS(InvalidArgumentError, "is int32", Saver({{"a", a}, {"whole", v}}).restore(session, prefix));
  CHECK_FAILS(NotFoundError, prefix + "x.index", Saver().restore(session, prefix + "x"));
  CHECK_FAILS(InvalidArgumentError, "two variables", Saver({{"a", a}, {"a", v}}));
  CHECK_FAILS(InvalidArgumentError, "another graph", Saver({a}).restore(tf::Session(tf::Graph()), prefix));
  CHECK(near(session.run(a), {0, 0}));

  CHECK(Saver().restore(session, prefix, {.ignore_missing_vars = true}) == Names{"v"});
  Saver({{"z", v}}).restore(session, prefix);
  CHECK(near(session.run(a), {1, 2}));
  CHECK(near(session.run(v), {3, 4}));

  initialize();
  std::filesystem::resize_file(prefix + ".data-00000-of-00001", 35);
  CHECK_FAILS(DataLossError, "tensor 'z'", Saver({{"a", a}, {"z", v}}).restore(session, prefix));
  CHECK(near(session.run(a), {0, 0}));
}

TEST_CASE_METHOD(Saving, "a variable is found under its name in TensorFlow 2") {
  const tf::Variable step(std::int64_t{0}, {.name = "step"});
  const std::string path = tf::train::latest_checkpoint(reference_file("checkpoint_tf2")).value();
  Saver().restore(session, path);
  CHECK(AnyArray(session.run(step)) == tf::train::load_variable(path, "step/.ATTRIBUTES/VARIABLE_VALUE"));
}

TEST_CASE_METHOD(Saving, "saves and reads are consistent while other threads train and overwrite") {
  const Floats zeros = xt::zeros<float>({2000});
  const tf::Variable a(zeros, {.name = "a"}), b(zeros, {.name = "b"});
  const tf::Operation train = tf::group(a.assign_add(zeros + 1), b.assign_add(zeros + 1));
  const Saver saver;
  initialize();
  saver.save(session, prefix);
  std::atomic<bool> done = false;
  auto trainer = std::async(std::launch::async, [&] {
    while (!done) session.run(train);
  });
  auto writer = std::async(std::launch::async, [&] {
    for (int i = 0; i < 20; ++i) saver.save(session, prefix);
  });
  auto reader = std::async(std::launch::async, [&] {
    int torn = 0;
    do {
      const NamedArrays found = read_checkpoint(folder.path());
      torn += found.at("a") != found.at("b");
    } while (!done);
    return torn;
  });
  writer.wait();
  done = true;
  writer.get();
  trainer.get();
  CHECK(reader.get() == 0);
}

}  // namespace test::checkpoints
