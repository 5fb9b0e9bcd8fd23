#include <weft/io/file.hpp>

#include <filesystem>

#include "support/files.hpp"
#include "support/process.hpp"
#include "watched.hpp"

namespace test::failures {

using Tensor = tf::Tensor<float>;

inline std::vector<std::string> warnings;

TEST_CASE_METHOD(OnGpu, "a GPU that is not there is named, with the cause") {
  const std::string before = std::getenv("WEFT_GPU") != nullptr ? std::getenv("WEFT_GPU") : "";
  set_variable("WEFT_GPU", "none");
  const tf::Devices none = tf::gpu::devices();
  set_variable("WEFT_GPU", "vulkan");
  CHECK_FAILS(InvalidArgumentError, "must be cuda, opencl, opencl:cpu or none, not 'vulkan'", tf::gpu::devices());
  set_variable("WEFT_GPU", before);
  CHECK(none.empty());
  CHECK_FAILS(InvalidArgumentError, "default_device asks for gpu:0, but no GPU was found: WEFT_GPU is 'none'",
              tf::Session({.devices = none, .default_device = "gpu:0"}));
  CHECK_FAILS(InvalidArgumentError, "must come from gpu::devices()", tf::Session({.devices = {tf::Device{}}}));

  const auto scope = tf::device("/gpu:1");
  const Tensor y = tf::square(tf::constant(Floats{2, 3}));
  CHECK_FAILS(InvalidArgumentError, "asks for /device:GPU:1, but the devices are [", session.run(y));
  const auto handler = tf::set_warning_handler(nullptr);
  CHECK(near(tf::Session({.allow_soft_placement = true, .devices = {device}}).run(y), {4, 9}));
  tf::set_warning_handler(handler);
}

TEST_CASE("doubles on a device without them are an error, or with soft placement run on the CPU") {
  OnGpu on([](gpu::DeviceInfo& info) { info.has_doubles = false; });
  const auto y = tf::square(tf::constant(Doubles{2, 3}), "y");
  CHECK_FAILS(UnimplementedError, "'y' is float64, but '" + on.device.description + "' has no doubles",
              on.session.run(y));
  tf::SessionOptions soft = on.options();
  soft.allow_soft_placement = true;
  CHECK(near(tf::Session(soft).run(y), {4, 9}));
}

TEST_CASE_METHOD(OnGpu, "a run that throws changes no variable on the GPU") {
  const tf::Variable<float> logits(tf::zeros({1, 3}));
  const auto label = tf::placeholder<int, 1>();
  const Tensor written = logits.assign_add(tf::ones({1, 3}));
  const Tensor loss = tf::nn::sparse_softmax_cross_entropy_with_logits(label, written);
  initialize();
  session.run(written.op());
  CHECK_FAILS(InvalidArgumentError, "label 3 is not in [0, 3)", session.run(loss, {{label, std::vector{3}}}));
  CHECK(near(session.run(written), {{2, 2, 2}}));

  tf::SessionOptions checked = options();
  checked.check_numerics = true;
  tf::Session checking(checked);
  checking.run(logits.initializer());
  const Tensor spoiled = logits.assign_add(tf::log(logits, "logarithm"));
  CHECK_FAILS(InvalidArgumentError, "logarithm", checking.run(spoiled));
  CHECK(near(checking.run(logits), {{0, 0, 0}}));
}

TEST_CASE_METHOD(OnGpu, "memory that runs out at any allocation loses nothing, and the run can be repeated") {
  const tf::Variable<float> first(tf::zeros({3})), second(tf::zeros({3}));
  const Tensor written = first.assign_add(tf::ones({3}));
  // The shape of this depends on the write, so its memory is taken after that.
  const Tensor more = tf::fill(tf::cast<int>(tf::slice(written, {0}, {1}) * 1000), 1.F);
  const auto step = tf::group(second.assign_add(tf::slice(tf::square(more), {0}, {3}) * Floats{1, 1, 1}));
  std::size_t failures = 0;
  for (bool has_failed = true; has_failed; failures += has_failed ? 1 : 0) {
    tf::Session own(graph, options());
    for (const auto& variable : {first, second}) variable.load(Floats{0, 0, 0}, own);
    watch.clear();
    watch.failing_allocation = failures + 1;
    const std::string message = message_of<tf::ResourceExhaustedError>([&] { own.run(step); });
    has_failed = message != "nothing was thrown";
    watch.failing_allocation = 0;
    if (has_failed) CHECK_THAT(message, ContainsSubstring("bytes for '" + device.description));
    if (has_failed) own.run(step);
    CHECK(near(own.run(first), {1, 1, 1}));
    CHECK(near(own.run(second), {1, 1, 1}));
  }
  CHECK(failures >= 3);
}

struct WithOwnCache : Fresh {
  tf::Session open() {
    return tf::Session(graph, {.devices = {watched(watch, {}, cache)}, .default_device = "/gpu:0"});
  }

  std::size_t compilations_for_a_run() {
    watch.clear();
    CHECK(near(open().run(y, {{x, std::vector{2, 3}}}), {4, 9}));
    return watch.compilations;
  }

  Watch watch;
  TemporaryFolder folder;
  std::string cache = folder / "kernels";
  Tensor x = tf::placeholder<float, 2>("users_input"), y = tf::square(x, "users_result");
};

TEST_CASE_METHOD(WithOwnCache,
                 "a kernel that does not compile is an error with the compiler's words, and changes nothing") {
  const tf::Variable<float> weight(tf::zeros({2}), {.name = "users_weight"});
  const Tensor written = weight.assign(y, "users_write");
  tf::Session own = open();
  weight.load(Floats{5, 6}, own);
  watch.spoils_sources = true;
  CHECK_THAT(message_of<tf::DeviceError>([&] { own.run(written, {{x, std::vector{2, 3}}}); }),
             ContainsSubstring("no_such_type") && ContainsSubstring("users_write"));
  CHECK(near(own.run(weight), {5, 6}));
  watch.spoils_sources = false;
  CHECK(near(own.run(written, {{x, std::vector{2, 3}}}), {4, 9}));
  for (const std::string& source : watch.sources) CHECK_THAT(source, !ContainsSubstring("users_"));
}

TEST_CASE_METHOD(WithOwnCache, "kernels are kept on disk, and a damaged one is compiled again") {
  namespace fs = std::filesystem;
  CHECK(compilations_for_a_run() == 1);
  CHECK(compilations_for_a_run() == 0);
  const std::string path = fs::directory_iterator(cache)->path().string(), whole = tf::io::read_file(path);
  std::string flipped = whole;
  flipped[whole.size() - 50] ^= 1;
  for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), std::string()}) {
    tf::io::write_file(path, damaged);
    CHECK(compilations_for_a_run() == 1);
    CHECK(compilations_for_a_run() == 0);
  }

#ifndef _WIN32
  CHECK(fs::status(cache).permissions() == fs::perms::owner_all);
  fs::permissions(cache, fs::perms::others_write, fs::perm_options::add);
  const auto handler = tf::set_warning_handler([](const std::string& text) { warnings.push_back(text); });
  CHECK(compilations_for_a_run() == 1);
  tf::set_warning_handler(handler);
  CHECK_THAT(warnings.at(0), ContainsSubstring("other users can write"));
#endif
}

}  // namespace test::failures
