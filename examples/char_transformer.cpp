// A small transformer learns to predict a text's next character, and then writes on from a prompt, one character at a
// time, with a cache of keys and values.
#include <weft/io/file.hpp>
#include <weft/weft.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/arguments.hpp"
#include "support/progress.hpp"
#include "support/session_flags.hpp"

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

/// Attention on [batch, position, head, feature] tensors, whose queries are the last positions. It tells order by a
/// penalty on distance that is steep in the first head and flat in the last.
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value) {
  const auto queries = tf::shape(query)[1], keys = tf::shape(key)[1];
  const Tensor distance = tf::cast<float>(tf::expand_dims(tf::range(keys - queries, keys), 1) - tf::range(keys));
  const Tensor slope = tf::pow(0.25, tf::reshape(tf::cast<float>(tf::range(heads)), {heads, 1, 1}));
  return tf::nn::attention(query, key, value, {.bias = -slope * distance, .causal = true});
}

/// Stores the key or value of one position in a new cache, and gives those of all positions so far.
Tensor remembered(const Tensor& latest, const tf::Scalar<int>& position) {
  const tf::Variable<float> cache(tf::zeros({context, heads, head_width}), {.trainable = false});
  const Tensor updated = cache.scatter_update(position, latest[0][0]);
  return tf::expand_dims(tf::slice(updated, {0, 0, 0}, {position + 1, -1, -1}), 0);
}

/// For each position of `bytes`, which is [batch, position], the logits of the next byte. `visible` turns the keys or
/// values of these positions into all that they attend to.
Tensor transformer(const tf::Tensor<int>& bytes, int blocks, const std::function<Tensor(const Tensor&)>& visible) {
  const auto batch = tf::shape(bytes)[0], length = tf::shape(bytes)[1];
  Tensor x = tf::layers::embedding(bytes, byte_values, width);
  for (int block = 0; block < blocks; ++block) {
    const tf::VariableScope scope("block_" + std::to_string(block));
    const Tensor normalized = tf::layers::layer_normalization(x);
    const auto project = [&](const char* name) {
      return tf::reshape(tf::layers::dense(normalized, width, {.name = name}), {batch, length, heads, head_width});
    };
    const Tensor query = project("query"), key = visible(project("key")), value = visible(project("value"));
    x = x + tf::layers::dense(tf::reshape(attend(query, key, value), {batch, length, width}), width);
    const Tensor hidden =
        tf::layers::dense(tf::layers::layer_normalization(x), 2 * width, {.activation = tf::nn::gelu});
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
  example::SessionFlags flags(arguments);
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
  const auto model = tf::make_template("model", transformer);
  const Tensor logits = model(bytes, blocks, std::identity());
  const auto loss = tf::losses::sparse_softmax_cross_entropy(next, logits);
  const auto step = tf::train::get_or_create_global_step();
  const auto schedule = tf::train::cosine_decay(rate, step, static_cast<std::int64_t>(steps), {.warmup_steps = 20});
  const auto train = tf::train::AdamOptimizer(schedule).minimize(loss, {.global_step = step});

  // The same weights on one byte, whose predecessors are in the caches.
  const auto byte = tf::placeholder<int, 1, 1>("byte");
  const tf::Scalar<int> position = tf::placeholder<int>(tf::Shape{}, "position");
  const auto with_past = [&](const Tensor& latest) { return remembered(latest, position); };
  const auto drawn = tf::random::categorical(model(byte, blocks, with_past)[0] / temperature, 1);

  tf::Session session(flags.options());
  session.run(tf::global_variables_initializer());
  example::Progress progress("training", steps);
  for (std::size_t i = 0; i < steps; ++i) {
    const auto [batch_loss, done] = session.run(std::tuple{loss, train}, {{piece, pieces(seen, batch, random)}});
    progress.step(batch_loss());
  }
  std::printf("loss on unseen text: %.3f\n", session.run(loss, {{piece, pieces(unseen, 256, random)}})());

  const auto next_byte = session.make_callable(drawn, byte, position);
  std::string written = "\n" + prompt;
  for (std::size_t first = 0, at = 0; written.size() <= prompt.size() + length; ++at) {
    // The model has never seen more than its context, so full caches start again from their last two thirds.
    if (at - first == context) first = at -= context * 2 / 3;
    const auto guess = next_byte(std::array{static_cast<unsigned char>(written[at])}, at - first);
    if (at + 1 == written.size()) written += static_cast<char>(guess(0, 0));
  }
  std::cout << written.substr(1) << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
