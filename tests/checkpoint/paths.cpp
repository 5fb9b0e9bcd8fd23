#include <filesystem>

#include "checkpoint/support.hpp"

namespace test::checkpoints {

namespace fs = std::filesystem;
using tf::train::checkpoint_exists;

TEST_CASE_METHOD(Saving, "the state leads to the checkpoint that it names, in a nested folder or a moved one") {
  for (const char* name : {"run/m", "run/best/m", "run/best/old"}) write_checkpoint(folder / name, {{"w", 1}});
  const auto state_of = [&](const std::string& run, const tf::train::CheckpointState& written) {
    tf::io::write_file(folder / (run + "/checkpoint"), tf::detail::state_text(written));
    return *tf::train::get_checkpoint_state(folder / run);
  };
  const std::string nested = folder / "run/best/m", old = folder / "run/best/old";
  const auto state = state_of("run", {nested, {folder / "elsewhere/m", "../m", nested}});
  CHECK(state.model_checkpoint_path == nested);
  CHECK(state.all_model_checkpoint_paths == Names{nested});

  fs::rename(folder / "run", folder / "moved");
  CHECK(state_of("moved", {old, {folder / "run/m", old}}).all_model_checkpoint_paths ==
        Names{folder / "moved/m", folder / "moved/best/old"});
  CHECK_FAILS(FailedPreconditionError, "may now be 'best/m' or 'm'", state_of("moved", {nested}));
}

TEST_CASE_METHOD(Saving, "a Saver removes its own checkpoints, whatever their names lead to by then") {
  const tf::Variable w(1.0F);
  initialize();
  for (const char* name : {"first", "second"}) write_checkpoint(folder / name + "/m-1", {{"w", 1}});
  {
    const Saver saver({.max_to_keep = 1});
    const WorkingDirectory in_first(folder / "first");
    saver.save(session, "m-1");
    const WorkingDirectory in_second(folder / "second");
    saver.save(session, "m-2");
  }
  CHECK(!checkpoint_exists(folder / "first/m-1"));
  CHECK(checkpoint_exists(folder / "second/m-1"));

  const Saver saver({.max_to_keep = 1});
  saver.save(session, folder / "first/m-1");
  fs::rename(folder / "first", folder / "third");
  fs::rename(folder / "second", folder / "first");
  saver.save(session, folder / "first/m-3");
  CHECK(checkpoint_exists(folder / "first/m-1"));
}

TEST_CASE_METHOD(Saving, "a checkpoint stays, however its prefix is spelled") {
  const tf::Variable w(1.0F);
  initialize();
  const WorkingDirectory in_folder(folder.path());
  const Saver saver({.max_to_keep = 1});
  std::string previous;
  for (const std::string& spelled : Names{"run//a", "run///b", "./run/./c", "run/../run/d", folder / "run//e"}) {
    saver.save(session, spelled);
    CHECK(checkpoint_exists(spelled));
    CHECK(!checkpoint_exists(std::exchange(previous, spelled)));
  }
}

TEST_CASE_METHOD(Saving, "a state with the absolute paths of any system leads into its folder") {
  for (const char* name : {"m-1", "best/m-2"}) write_checkpoint(folder / name, {{"w", 1}});
  const std::vector<Names> states{{"/home/run/m-1", "/home/run/best/m-2"},
                                  {R"(Q:\My Runs\m-1)", R"(Q:\My Runs\best\m-2)"},
                                  {"q:/runs/m-1", R"(q:/runs\best/m-2)"},
                                  {R"(\\.\Q:\runs\m-1)", R"(\\.\Q:\runs\best\m-2)"}};
  for (const Names& written : states) {
    tf::io::write_file(folder / "checkpoint", tf::detail::state_text({written[1], written}));
    const auto state = tf::train::get_checkpoint_state(folder.path()).value();
    CHECK(state.model_checkpoint_path == folder / "best/m-2");
    CHECK(state.all_model_checkpoint_paths == Names{folder / "m-1", folder / "best/m-2"});
  }
}

#ifndef _WIN32
TEST_CASE_METHOD(Saving, "a checkpoint that is saved again keeps its permissions") {
  write_checkpoint(prefix, {{"w", 1}});
  const fs::perms only_mine = fs::perms::owner_read | fs::perms::owner_write;
  for (const auto& file : fs::directory_iterator(folder.path())) fs::permissions(file, only_mine);
  write_checkpoint(prefix, {{"w", 2}});
  for (const auto& file : fs::directory_iterator(folder.path())) CHECK(file.status().permissions() == only_mine);
}
#endif

TEST_CASE_METHOD(Saving, "the next save finishes a killed one, or takes it back") {
  for (const bool was_committed : {false, true}) {
    for (const char* name : {"best", "m-2", "m-1"}) write_checkpoint(folder / name, {{"w", 1}});
    if (was_committed) write_checkpoint(folder / "m-2", {{"w", 1}});
    tf::io::write_file(folder / "checkpoint.weft-plan", tf::detail::state_text({"m-2", {"m-1", "m-2"}}));
    write_checkpoint(folder / "m-3", {{"w", 1}});
    CHECK(checkpoint_exists(folder / "m-1") != was_committed);
    CHECK(checkpoint_exists(folder / "m-2") == was_committed);
    CHECK(list_folder(folder.path()).size() == 7);  // with "best", "m-3" and the state
  }
}

}  // namespace test::checkpoints
