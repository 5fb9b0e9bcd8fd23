#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <iterator>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::devices {

inline std::string device_of_new_op() { return tf::constant(1).op().device(); }

inline std::string stderr_of(const std::function<void()>& action) {
  const TemporaryFolder folder;
  std::FILE* file = std::fopen((folder / "stderr").c_str(), "wb");
  const int original = dup(STDERR_FILENO);
  dup2(fileno(file), STDERR_FILENO);
  action();
  std::fflush(stderr);
  dup2(original, STDERR_FILENO);
  close(original);
  std::fclose(file);
  std::ifstream written(folder / "stderr");
  return {std::istreambuf_iterator<char>(written), {}};
}

TEST_CASE_METHOD(Fresh, "device scopes nest and merge") {
  CHECK(device_of_new_op().empty());
  const auto job = tf::device("/job:ps");
  const auto gpu = tf::device("/gpu:0");
  CHECK(device_of_new_op() == "/job:ps/device:GPU:0");
  const auto inside = [](auto name) {
    const auto scope = tf::device(name);
    return device_of_new_op();
  };
  CHECK(inside("/cpu:0") == "/job:ps/device:CPU:0");
  CHECK(inside("/task:01/job:worker/replica:0") == "/job:worker/replica:0/task:1/device:GPU:0");
  CHECK(inside("device:CPU:*") == "/job:ps/device:CPU:0");
  CHECK(inside(std::nullopt).empty());
  CHECK(inside("") == device_of_new_op());
  for (const char* bad : {"/gpu:0:1:2", "/cpu:x", "/task:-1", "/job:", "/disk:0", "/cpu:0/gpu:0", "/task:99999999999"})
    CHECK_FAILS(InvalidArgumentError, "is not a device name", inside(bad));
  const Fresh other;
  CHECK(device_of_new_op().empty());
}

TEST_CASE_METHOD(Fresh, "colocated ops and slots follow their op") {
  const auto weight = [] {
    const auto scope = tf::device("/job:ps/task:1");
    return tf::Variable<float>(1.f);
  }();
  const auto outer = tf::device("/cpu:0");
  tf::train::MomentumOptimizer optimizer(0.1, 0.9);
  CHECK(optimizer.minimize(weight).device() == "/device:CPU:0");
  CHECK(optimizer.variables().at(0).op().device() == "/job:ps/task:1");
  const auto beside = tf::colocate_with(weight);
  const auto inner = tf::device("/gpu:0");
  CHECK(device_of_new_op() == "/job:ps/task:1");
}

TEST_CASE_METHOD(Fresh, "a device that is not there needs soft placement", "[cpu]") {
  const std::string cpu = "/job:localhost/replica:0/task:0/device:CPU:0";
  CHECK(session.list_devices() == std::vector{cpu});
  const auto on = [](const char* name) {
    const auto scope = tf::device(name);
    return tf::constant(2, "two");
  };
  const auto fine = on("/cpu:0");
  CHECK(session.run(fine)() == 2);
  const auto on_gpu = on("/gpu:0");
  CHECK_FAILS(InvalidArgumentError, "the session has no GPU", session.run(on_gpu));
  CHECK_FAILS(InvalidArgumentError, "'two_1' asks for /device:GPU:0", tf::Session().run(fine));

  tf::Session soft({.threads = 1, .allow_soft_placement = true, .log_device_placement = true});
  int result = 0;
  const std::string log = stderr_of([&] { result = soft.run(on_gpu)(); });
  CHECK(result == 2);
  CHECK_THAT(log, ContainsSubstring("has no GPU") && ContainsSubstring("two_1: (Const): " + cpu));
  CHECK(stderr_of([&] { soft.run(fine); }).empty());

  for (const char* absent : {"/cpu:1", "/job:ps/task:0"}) {
    Fresh other;
    CHECK_FAILS(InvalidArgumentError, "the devices are [" + cpu, other.session.run(on(absent)));
  }
}

}  // namespace test::devices
