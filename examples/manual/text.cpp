#include <weft/data.hpp>
#include <weft/lookup.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "text: tables") {
  tf::io::write_file("words.txt", "the\ncat\nsat\n");
  // [tables]
  const auto vocabulary = tf::lookup::index_table_from_file("words.txt", {.num_oov_buckets = 10});
  const auto words = tf::placeholder<std::string, tf::None>();
  const auto embeddings = tf::get_variable<float>("embeddings", {vocabulary.size(), 16});
  const auto vectors = tf::nn::embedding_lookup(embeddings, vocabulary.lookup(words));
  const std::int64_t cat = vocabulary.lookup("cat");  // 1, with no graph
  // [tables]
  CHECK(cat == 1);

  const auto context = tf::constant({2, 0});
  // [sampled]
  const auto weights = tf::get_variable<float>("weights", {vocabulary.size(), 16});
  const auto biases = tf::get_variable<float>("biases", {vocabulary.size()}, tf::zeros_initializer());
  const auto loss = tf::reduce_mean(tf::nn::nce_loss(weights, biases, context, vectors, 5, vocabulary.size()));
  const auto step = tf::train::GradientDescentOptimizer(0.5).minimize(loss);
  // [sampled]
  initialize();
  const std::vector<std::string> batch{"cat", "dog"};
  const Floats before = session.run(vectors, {{words, batch}});
  session.run(step, {{words, batch}});
  CHECK(Shape(before.shape()) == Shape{2, 16});
  CHECK(session.run(vectors, {{words, batch}}) != before);
}

}  // namespace test
