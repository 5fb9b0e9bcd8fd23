#include "windows/windows_first.hpp"

#include <chrono>
#include <thread>

namespace test {

using Names = std::vector<std::string>;
using tf::detail::list_folder;

/// This program again, running one hidden test in a folder, until it is killed.
class Child {
 public:
  Child(const std::string& tag, const std::string& folder) {
    std::string command = "windows_tests --out NUL " + tag;
    STARTUPINFOA startup{};
    startup.cb = sizeof startup;
    // Wine now and then fails to start a process.
    bool has_started = false;
    for (DWORD attempt = 0; attempt < 5 && !has_started; ++attempt) {
      Sleep(attempt * 200);
      has_started = CreateProcessA(_pgmptr, command.data(), nullptr, nullptr, FALSE, 0, nullptr, folder.c_str(),
                                   &startup, &process_);
    }
    REQUIRE((has_started ? NO_ERROR : GetLastError()) == NO_ERROR);
  }
  ~Child() {
    TerminateProcess(process_.hProcess, 9);
    WaitForSingleObject(process_.hProcess, INFINITE);
    CloseHandle(process_.hThread);
    CloseHandle(process_.hProcess);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void wait_until(const std::function<bool()>& holds) const {
    while (!holds()) REQUIRE(WaitForSingleObject(process_.hProcess, 1) == WAIT_TIMEOUT);
  }

 private:
  PROCESS_INFORMATION process_{};
};

/// A model whose weights all equal its step, so that a mixture of two checkpoints shows.
struct Counting : Fresh {
  const tf::Variable<int> weights{Ints(xt::zeros<int>({20'000}))};
  const tf::Variable<int> step{0};
  const tf::Operation advance = tf::group(weights.assign_add(Ints(xt::ones<int>({20'000}))), step.assign_add(1));
  const tf::train::Saver saver{tf::train::SaverOptions{.max_to_keep = 1}};

  int restore_latest(const std::string& folder) {
    saver.restore(session, tf::train::latest_checkpoint(folder).value());
    const int found = session.run(step)();
    REQUIRE(xt::all(xt::equal(session.run(weights), found)));
    return found;
  }
};

TEST_CASE_METHOD(Counting, "saves for ever", "[.saving]") {
  restore_latest(".");
  saver.recover_last_checkpoints({tf::train::latest_checkpoint(".").value()});
  for (;;) {
    session.run(advance);
    const int now = session.run(step)();
    saver.save(session, "m", now % 3 == 0 ? tf::train::SaveOptions{.global_step = now} : tf::train::SaveOptions{});
    std::filesystem::create_directories("confirmed/" + std::to_string(now));
  }
}

TEST_CASE_METHOD(Counting, "a process that is killed at random moments of saving never loses its last checkpoint") {
  const TemporaryFolder folder;
  const auto is_confirmed = [&](int saved) {
    return std::filesystem::exists(folder / "confirmed/" + std::to_string(saved));
  };
  initialize();
  saver.save(session, folder / "m");
  std::mt19937 random(3);
  for (int round = 0, found = 0; round < 25; ++round) {
    {
      // The time of one save sets the range of the moments, on any disk.
      const Child child("[saving]", folder.path());
      child.wait_until([&] { return is_confirmed(found + 1); });
      const auto start = std::chrono::steady_clock::now();
      child.wait_until([&] { return is_confirmed(found + 2); });
      std::this_thread::sleep_for((std::chrono::steady_clock::now() - start) * (random() % 1000) / 500);
    }
    found = restore_latest(folder.path());
    REQUIRE((is_confirmed(found - 1) || is_confirmed(found)));
    REQUIRE(!is_confirmed(found + 1));
    std::filesystem::create_directories(folder / "confirmed/" + std::to_string(found));
  }
  saver.save(session, folder / "m");
  for (const std::string& name : list_folder(folder.path())) CHECK_THAT(name, !ContainsSubstring(".weft-"));
}

TEST_CASE("writes two files halfway", "[.writing]") {
  const tf::detail::AtomicFile first("file"), second("file");
  tf::io::write_file("ready", "");
  Sleep(INFINITE);
}

TEST_CASE("a writer clears what a killed one left, and spares one that is at work") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  tf::detail::AtomicFile at_work(path);
  at_work.write("slow");
  Child("[writing]", folder.path()).wait_until([&] { return std::filesystem::exists(folder / "ready"); });
  CHECK(list_folder(folder.path()).size() == 4);
  tf::io::write_file(path, "quick");
  at_work.commit();
  CHECK(list_folder(folder.path()) == Names{"file", "ready"});
  CHECK(tf::io::read_file(path) == "slow");
}

TEST_CASE("a file that another program holds is replaced when it lets go, or stays whole") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  tf::io::write_file(path, "old");
  HANDLE held = CreateFileA(path.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr);
  CHECK_FAILS(Error, "cannot replace " + path, tf::io::write_file(path, "new"));
  CHECK(tf::io::read_file(path) == "old");
  CHECK(list_folder(folder.path()) == Names{"file"});

  const std::jthread scanner([held] {
    Sleep(20);
    CloseHandle(held);
  });
  tf::io::write_file(path, "new");
  CHECK(tf::io::read_file(path) == "new");
}

/// Gives a file or folder an access list, in the notation of SDDL.
void set_access(const std::string& path, const std::string& list) {
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  REQUIRE(ConvertStringSecurityDescriptorToSecurityDescriptorA(list.c_str(), SDDL_REVISION_1, &descriptor, nullptr));
  REQUIRE(SetFileSecurityA(path.c_str(), DACL_SECURITY_INFORMATION, descriptor));
  LocalFree(descriptor);
}

std::string owner_of(const std::string& path) {
  std::vector<char> descriptor = tf::detail::windows::security_of(path, OWNER_SECURITY_INFORMATION);
  PSID owner = nullptr;
  BOOL is_default = FALSE;
  char* text = nullptr;
  REQUIRE(GetSecurityDescriptorOwner(descriptor.data(), &owner, &is_default));
  REQUIRE(ConvertSidToStringSidA(owner, &text));
  return std::unique_ptr<char, decltype(&LocalFree)>(text, &LocalFree).get();
}

TEST_CASE("a replaced file keeps its access list") {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  const auto access = [&] { return tf::detail::windows::security_of(path, DACL_SECURITY_INFORMATION); };
  tf::io::write_file(path, "old");
  const auto inherited = access();
  set_access(path, "D:P(A;;FA;;;" + owner_of(path) + ")");
  const auto chosen = access();
  REQUIRE(chosen != inherited);
  tf::io::write_file(path, "new");
  CHECK(access() == chosen);
}

TEST_CASE("a folder that everybody can write is known for one") {
  const TemporaryFolder folder;
  CHECK(!tf::detail::is_writable_by_others(folder.path()));
  set_access(folder.path(), "D:P(A;;FA;;;WD)");
  CHECK(tf::detail::is_writable_by_others(folder.path()));
}

TEST_CASE("paths may have backslashes, drives and devices, and text that is not UTF-8 is refused") {
  const TemporaryFolder folder;
  const std::filesystem::path native = std::filesystem::path(folder.path()).make_preferred();
  tf::io::write_file(native / "a" / "b", "x");
  CHECK(tf::io::read_file(folder / "A/B") == "x");
  CHECK(tf::io::read_file(LR"(\\?\)" + (native / "a" / "b").native()) == "x");
  tf::io::write_file("NUL", "x");
  CHECK_FAILS(InvalidArgumentError, "is not UTF-8", tf::io::write_file(folder / "caf\xE9", "x"));
  CHECK_FAILS(InvalidArgumentError, "cannot create", tf::io::write_file(folder / "what?", "x"));
  CHECK(list_folder(folder.path()) == Names{"a"});
}

}  // namespace test
