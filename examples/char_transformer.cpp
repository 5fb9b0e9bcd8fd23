// A small transformer learns to predict a text's next character, and then writes on from a prompt.
#include <weft/io/file.hpp>
#include <weft/weft.hpp>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "support/arguments.hpp"
#include "support/progress.hpp"

namespace {

namespace tf = weft;
using Tensor = tf::Tensor<float>;

constexpr tf::Dim context = 48, heads = 4, head_width = 16, width = heads * head_width, byte_values = 256;

/// Sentences whose ends follow only from words far back, so that a model needs its attention.
std::string fables(std::mt19937& random) {
  const std::array<std::string, 8> animals{"fox", "owl", "hare", "crow", "wolf", "mouse", "stork", "lion"};
  std::string text;
  while (text.size() < 100'000) {
    const std::string& animal = animals[random() % animals.size()];
    text.append("the ").append(animal).append(" went out, and the ").append(animal).append(" came home.\n");
  }
  return text;
}

/// What attention adds to its scores, [heads, context, context]. It hides the future, and tells order by a penalty on
/// distance that is steep in the first head and flat in the last.
Tensor causal_bias() {
  const Tensor position = tf::cast<float>(tf::range(context));
  const Tensor distance = tf::expand_dims(position, 1) - position;
  const Tensor slope = tf::pow(0.25, tf::reshape(tf::cast<float>(tf::range(heads)), {heads, 1, 1}));
  return tf::where(distance >= 0, -slope * distance, -INFINITY);
}

/// Mixes each position of `x`, which is [batch, context, width], with those that `bias` lets it see.
Tensor attention(const Tensor& x, const Tensor& bias) {
  const auto project = [&](const char* name) {  // gives [batch, heads, context, head_width]
    const Tensor all_heads = tf::layers::dense(x, width, {.name = name});
    return tf::transpose(tf::reshape(all_heads, {-1, context, heads, head_width}), {0, 2, 1, 3});
  };
  const Tensor query = project("query"), key = project("key"), value = project("value");
  const Tensor scores = tf::matmul(query, key, {.transpose_b = true}) / std::sqrt(head_width);
  const Tensor mixed = tf::matmul(tf::nn::softmax(scores + bias), value);
  return tf::layers::dense(tf::reshape(tf::transpose(mixed, {0, 2, 1, 3}), {-1, context, width}), width);
}

/// For each position of `bytes`, which is [batch, context], the logits of the next byte.
Tensor transformer(const tf::Tensor<int>& bytes, int blocks) {
  const Tensor bias = causal_bias();
  Tensor x = tf::layers::embedding(bytes, byte_values, width);
  for (int block = 0; block < blocks; ++block) {
    const tf::VariableScope scope("block_" + std::to_string(block));
    x = x + attention(tf::layers::layer_normalization(x), bias);
    const Tensor hidden = tf::nn::gelu(tf::layers::dense(tf::layers::layer_normalization(x), 2 * width));
    x = x + tf::layers::dense(hidden, width);
  }
  return tf::layers::dense(tf::layers::layer_normalization(x), byte_values);
}

/// Random pieces of a text, each one byte longer than the context.
xt::xarray<int> pieces(std::string_view text, std::size_t count, std::mt19937& random) {
  auto result = xt::xarray<int>::from_shape({count, std::size_t{context} + 1});
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t start = random() % (text.size() - context);
    for (std::size_t i = 0; i <= context; ++i) result(row, i) = static_cast<unsigned char>(text[start + i]);
  }
  return result;
}

void run(int argc, char** argv) {
  std::string path, prompt = "the stork went";
  std::size_t steps = 2000, batch = 8, length = 200;
  int blocks = 2;
  float rate = 0.005F, temperature = 0.5F;
  unsigned seed = 1;
  example::Arguments arguments("Trains a transformer on the characters of a text, and lets it write.");
  arguments.option("--text", path, "a file to learn from, in place of generated sentences")
      .option("--steps", steps, "of training", 1)
      .option("--batch", batch, "pieces of the text in a step", 1)
      .option("--blocks", blocks, "layers of attention", 1)
      .option("--rate", rate, "the highest learning rate")
      .option("--prompt", prompt, "what the model writes on from")
      .option("--length", length, "characters to write")
      .option("--temperature", temperature, "lower is more predictable", 0.01)
      .option("--seed", seed, "for the weights, the batches and the writing");
  if (!arguments.parse(argc, argv)) return;

  std::mt19937 random(seed);
  const std::string text = path.empty() ? fables(random) : tf::io::read_file(path);
  const std::size_t cut = text.size() - text.size() / 10;
  const std::string_view seen = std::string_view(text).substr(0, cut), unseen = std::string_view(text).substr(cut);
  if (unseen.size() <= context)
    throw std::invalid_argument("--text needs at least " + std::to_string(10 * (context + 1)) + " bytes");

  tf::set_random_seed(seed);
  const auto piece = tf::placeholder<int, tf::None, context + 1>("piece");
  const tf::Tensor<int> bytes = tf::slice(piece, {0, 0}, {-1, context}), next = tf::slice(piece, {0, 1}, {-1, context});
  const Tensor logits = transformer(bytes, blocks);
  const auto loss = tf::losses::sparse_softmax_cross_entropy(next, logits);
  const auto step = tf::train::get_or_create_global_step();
  const auto schedule = tf::train::cosine_decay(rate, step, static_cast<std::int64_t>(steps), {.warmup_steps = 20});
  const auto train = tf::train::AdamOptimizer(schedule).minimize(loss, {.global_step = step});
  const Tensor last_logits = tf::squeeze(tf::slice(logits, {0, context - 1, 0}, {-1, 1, -1}), 1);
  const auto drawn = tf::random::categorical(last_logits / temperature, 1);

  tf::Session session;
  session.run(tf::global_variables_initializer());
  example::Progress progress("training", steps);
  for (std::size_t i = 0; i < steps; ++i) {
    const auto [batch_loss, done] = session.run(std::tuple{loss, train}, {{piece, pieces(seen, batch, random)}});
    progress.step(batch_loss());
  }
  std::printf("loss on unseen text: %.3f\n", session.run(loss, {{piece, pieces(unseen, 256, random)}})());

  std::string written = text.substr(text.size() - context) + prompt;  // the text's end fills the first context
  for (std::size_t i = 0; i < length; ++i) {
    const std::vector<unsigned char> window(written.end() - context, written.end());
    written += static_cast<char>(session.run(drawn, {{bytes, window}})(0, 0));
  }
  std::cout << written.substr(context) << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
