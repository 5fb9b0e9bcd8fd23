#include <weft/data.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "data: records") {
  tf::io::TFRecordWriter writer("train.tfrecords");
  for (int i = 0; i < 40; ++i)
    writer.write(tf::io::Example().set_floats("x", std::vector(784, 1.0F)).set_int64s("label", {7}).serialize());
  writer.close();
  std::size_t seen = 0;

  // [dataset]
  const auto parse = [](const std::string& record) {
    return tf::io::parse_single_example(record, tf::io::FixedLenFeature<float>{"x", {784}},
                                        tf::io::FixedLenFeature<std::int64_t>{"label"});
  };
  const auto batches = tf::data::TFRecordDataset("train.tfrecords").shuffle(1000).map(parse).batch(32).prefetch(2);
  const auto [x, label] = batches.make_one_shot_iterator().get_next();  // a run past the end throws OutOfRangeError
  x.set_shape({tf::None, 784});
  for (const auto& [rows, labels] : batches) seen += labels.size();  // or take arrays, with no graph
  // [dataset]
  CHECK(seen == 40);
  CHECK(session.run(x).size() == std::size_t{32} * 784);
  CHECK(session.run(label).size() == 8);
  CHECK_THROWS_AS(session.run(label), tf::OutOfRangeError);
}

TEST_CASE("data: sequences") {
  // [sequences]
  tf::io::SequenceExample clip;
  clip.context().set_int64s("speaker", {7});
  clip.set_floats("frames", {{0.1F, 0.2F}, {0.3F, 0.4F}, {0.5F, 0.6F}});
  const auto [speaker, frames] =
      tf::io::parse_single_sequence_example(clip.serialize(), tf::io::FixedLenFeature<std::int64_t>{"speaker"},
                                            tf::io::FixedLenSequenceFeature<float>{"frames", {2}});  // shape (3, 2)
  // [sequences]
  CHECK(speaker() == 7);
  CHECK(Shape(frames.shape()) == Shape{3, 2});
}

TEST_CASE_METHOD(Page, "data: queues") {
  const auto images = tf::ones({16, 4}), labels = tf::ones({16});
  const auto total = tf::Variable(0.0F);
  initialize();
  // [queues]
  const auto slices = tf::train::slice_input_producer(std::tuple{images, labels}, {.num_epochs = 10});
  const auto [x, y] = tf::train::batch(slices, 32, {.num_threads = 2});
  const auto count = total.assign_add(tf::reduce_sum(y));
  session.run(tf::local_variables_initializer());

  tf::train::Coordinator coordinator;  // its destructor stops and joins
  tf::train::start_queue_runners(session, coordinator);
  coordinator.stop_on_exception([&] {
    while (true) session.run(count);
  });
  coordinator.join();  // throws the first error of any thread, but not OutOfRangeError
  // [queues]
  CHECK(session.run(total)() == 160);
}

}  // namespace test
