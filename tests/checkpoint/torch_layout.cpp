#include "checkpoint/support.hpp"

namespace test::checkpoints {

using tf::detail::with_shape;
using tf::io::TorchLayout;

TEST_CASE("depthwise, shuffled and attention weights convert both ways") {
  const NamedArrays torch{{"dw.weight", Floats{{{1, 2}}, {{3, 4}}, {{5, 6}}, {{7, 8}}}},
                          {"up.weight", with_shape(Floats{0, 1, 2, 3, 4, 5, 6, 7}, {8, 1, 1})},
                          {"up.bias", Floats{0, 1, 2, 3, 4, 5, 6, 7}},
                          {"mha.in_proj_weight", Floats{{1, 2}, {3, 4}, {5, 6}, {7, 8}, {9, 10}, {11, 12}}},
                          {"mha.in_proj_bias", Floats{1, 2, 3, 4, 5, 6}},
                          {"mha.out_proj.weight", Floats{{1, 2}, {3, 4}}}};
  const NamedArrays ours{{"dw/depthwise_kernel", Floats{{{1, 3}, {5, 7}}, {{2, 4}, {6, 8}}}},
                         {"up/kernel", Floats{{{0, 4, 1, 5, 2, 6, 3, 7}}}},
                         {"up/bias", Floats{0, 4, 1, 5, 2, 6, 3, 7}},
                         {"a/query/kernel", Floats{{1, 3}, {2, 4}}},
                         {"a/key/kernel", Floats{{5, 7}, {6, 8}}},
                         {"a/value/kernel", Floats{{9, 11}, {10, 12}}},
                         {"a/query/bias", Floats{1, 2}},
                         {"a/key/bias", Floats{3, 4}},
                         {"a/value/bias", Floats{5, 6}},
                         {"a/output/kernel", Floats{{1, 3}, {2, 4}}}};
  TorchLayout layout;
  layout.depthwise_conv("dw", "dw", {.depth_multiplier = 2})
      .conv("up", "up", {.pixel_shuffle = 2})
      .attention("mha", "a");
  CHECK(layout.from_torch(torch) == ours);
  CHECK(layout.to_torch(ours) == torch);
  CHECK_FAILS(InvalidArgumentError, "shuffle by 3",
              TorchLayout().conv("up", "up", {.pixel_shuffle = 3}).from_torch(torch));
  CHECK_FAILS(InvalidArgumentError, "multiplier of 3", TorchLayout().depthwise_conv("dw", "dw", {3}).from_torch(torch));
  NamedArrays with_key_bias = torch;
  with_key_bias["mha.bias_k"] = Floats{1, 2};
  CHECK_FAILS(UnimplementedError, "add_bias_kv", layout.from_torch(with_key_bias));
}

TEST_CASE("layouts nest, follow one another, and take functions") {
  const auto product = [](const std::vector<AnyArray>& parts) -> std::vector<AnyArray> {
    return {Floats(parts[0].as<float>() * parts[1].as<float>())};
  };
  const auto negated = [](const AnyArray& x) -> AnyArray { return Floats(-x.as<float>()); };
  TorchLayout block, model;
  block.rename("w", "fc.weight").rename("b", "offset").then(TorchLayout().linear("fc", "dense"));
  model.include("blocks.1", "first", block).include("blocks.10", "second", block).transform("s", "t", negated, negated);
  const NamedArrays torch{{"blocks.1.w", Floats{{1, 2}}},  {"blocks.1.b", 3},  {"blocks.1.other", 4},
                          {"blocks.10.w", Floats{{5, 6}}}, {"blocks.10.b", 7}, {"s", 8.0F}};
  const NamedArrays ours{
      {"first/dense/kernel", with_shape(Floats{1, 2}, {2, 1})},  {"first/offset", 3},  {"blocks.1.other", 4},
      {"second/dense/kernel", with_shape(Floats{5, 6}, {2, 1})}, {"second/offset", 7}, {"t", -8.0F}};
  CHECK(model.from_torch(torch) == ours);
  CHECK(model.to_torch(ours) == torch);
  CHECK_FAILS(NotFoundError, "in 'blocks.2.'", TorchLayout().include("blocks.2", "x", block).from_torch(torch));

  const TorchLayout one_way = TorchLayout().transform_many({"g", "v"}, {"w"}, product);
  CHECK(one_way.from_torch({{"g", 2.0F}, {"v", Floats{1, 3}}}) == NamedArrays{{"w", Floats{2, 6}}});
  CHECK_FAILS(UnimplementedError, "no function for this direction", one_way.to_torch({{"w", 1.0F}}));
  CHECK_FAILS(InvalidArgumentError, "one array for each name",
              TorchLayout().transform_many({"g", "v"}, {"a", "b"}, product).from_torch({{"g", 2.0F}, {"v", 1.0F}}));
}

TEST_CASE("a recurrent module without biases is written without them, unless that would lose some") {
  const AnyArray weights = with_shape(Floats{1, 2, 3, 4}, {4, 1});
  const NamedArrays torch{{"weight_ih_l0", weights}, {"weight_hh_l0", weights}};
  const TorchLayout layout = TorchLayout().lstm("", "cell", {.forget_bias = 0.1, .bias = false});
  NamedArrays ours = layout.from_torch(torch);
  CHECK(layout.to_torch(ours) == torch);
  ours["cell/bias"] = Floats{1, 0, 0, 0};
  CHECK_FAILS(InvalidArgumentError, "has learned a bias", layout.to_torch(ours));
  ours.erase("cell/bias");
  CHECK(TorchLayout().lstm("", "cell").to_torch(ours) == torch);
}

TEST_CASE_METHOD(Saving, "a layout that would give wrong results for the graph is refused") {
  namespace layers = tf::layers;
  const tf::Tensor<float> images = tf::ones({1, 4, 4, 2});
  const auto up = layers::subpixel_conv2d(images, 2, 1, 2, {.activation = tf::nn::relu, .name = "up"});
  const auto logits = layers::dense(layers::flatten(layers::max_pooling2d(layers::conv2d(images, 3, 1), 2, 2)), 1);
  layers::dense(layers::flatten(images), 1, {.name = "of_pixels"});
  layers::conv2d(images, 1, 3, {.strides = 2, .padding = tf::Padding::same, .name = "uneven"});
  layers::conv2d(images, 1, 4, {.strides = 2, .padding = tf::Padding::same, .name = "even"});
  layers::conv2d(tf::space_to_depth(images, 2), 1, 1, {.name = "down"});
  tf::nn::dynamic_rnn(tf::rnn::LSTMCell(2, {.forget_bias = 0}), tf::ones({1, 2, 2}));
  tf::train::GradientDescentOptimizer(0.1).minimize(tf::reduce_sum(up) + tf::reduce_sum(logits));
  initialize();
  const auto save = [&](const TorchLayout& layout) {
    tf::train::save_safetensors(session, prefix, {.layout = layout});
  };
  const auto restore = [&](const TorchLayout& layout) {
    tf::train::restore_safetensors(session, prefix, {.layout = layout});
  };
  CHECK_FAILS(InvalidArgumentError, "{.pixel_shuffle = 2}", restore(TorchLayout().conv("up", "up")));
  CHECK_FAILS(InvalidArgumentError, "{.flattened_channels = 3}", save(TorchLayout().linear("fc", "dense")));
  CHECK_FAILS(InvalidArgumentError, "forget_bias of 0", save(TorchLayout().lstm("lstm", "rnn/lstm_cell")));

  const CaughtWarnings warnings;
  TorchLayout layout;
  layout.conv("up", "up", {.pixel_shuffle = 2}).linear("fc", "dense", {.flattened_channels = 3});
  layout.linear("a", "of_pixels").conv("b", "uneven").conv("c", "even").conv("d", "down");
  save(layout.lstm("lstm", "rnn/lstm_cell", {.forget_bias = 0}));
  CHECK_THAT(warnings.text, ContainsSubstring("'uneven/kernel'") && ContainsSubstring(".padding = 1"));
  CHECK_THAT(warnings.text, ContainsSubstring("'down/kernel'") && ContainsSubstring("nn::pixel_unshuffle"));
  CHECK_THAT(warnings.text, !ContainsSubstring("'even/kernel'"));
}

TEST_CASE_METHOD(Saving, "a paired layer has all the tensors of its module, and no others") {
  tf::layers::batch_normalization(tf::ones({1, 1}), {.center = false, .name = "norm"});
  const auto restore = [&](const NamedArrays& tensors) {
    tf::io::write_safetensors(prefix, tensors);
    return tf::train::restore_safetensors(session, prefix, {.layout = TorchLayout().norm("bn", "norm")});
  };
  NamedArrays tensors{{"bn.weight", Floats{2}}};
  CHECK_FAILS(NotFoundError, "lacks [norm/moving_mean, norm/moving_variance]", restore(tensors));
  tensors.insert({{"bn.running_mean", Floats{1}}, {"bn.running_var", Floats{1}}, {"bn.num_batches_tracked", 5}});
  CHECK(restore(tensors) == Names{"bn.num_batches_tracked"});
  tensors["bn.bias"] = Floats{3};
  CHECK_FAILS(InvalidArgumentError, "'norm/beta', but that layer has no such variable", restore(tensors));
}

TEST_CASE_METHOD(Saving, "an index leads to shards in its own folder") {
  const std::string here = tf::detail::folder_of(prefix), index = here + "/shards/model.safetensors.index.json";
  tf::io::write_safetensors(here + "/shards/one", {{"a", 1.0F}, {"unlisted", 0}}, {{"format", "pt"}});
  tf::io::write_safetensors(here + "/shards/two", {{"b", Ints{2, 3}}});
  tf::io::write_safetensors(here + "/outside", {{"a", 4.0F}});
  const auto read = [&](const std::string& text) {
    tf::io::write_file(index, text);
    return tf::io::read_safetensors(index);
  };
  const auto with_map = [&](const std::string& map) { return read(R"({"weight_map":)" + map + "}"); };
  CHECK(read(R"({"metadata":{"weight_map":[1.5,null]},"weight_map":{"a":"one","b":"two"},"later":"x"})") ==
        NamedArrays{{"a", 1.0F}, {"b", Ints{2, 3}}});
  CHECK(tf::io::SafetensorsReader(index).metadata().at("format") == "pt");
  const tf::Variable a(0.0F, {"a"});
  CHECK(tf::train::restore_safetensors(session, index) == Names{"b"});
  CHECK(session.run(a)() == 1);

  for (const std::string& shard : Names{"../outside", here + "/outside", "./one", "..", "", "one\\u0000x"})
    CHECK_FAILS(DataLossError, "plain name of a file", with_map(R"({"a":")" + shard + "\"}"));
  for (const char* map : {"[]", "1", R"("one")", R"({"a":1})", R"({"a":{}})", R"({"a":["one"]})"})
    CHECK_FAILS(DataLossError, "must be an object", with_map(map));
  CHECK_FAILS(DataLossError, "appears twice", with_map(R"({"a":"one","a":"two"})"));
  CHECK_FAILS(DataLossError, "in two, which lacks it", with_map(R"({"a":"two"})"));
  CHECK_FAILS(NotFoundError, "shards/three", with_map(R"({"a":"three"})"));
  CHECK_FAILS(DataLossError, index + ": at offset", with_map("{"));
  CHECK_FAILS(DataLossError, "with a \"weight_map\"", read(R"([{"weight_map":{}}])"));
  CHECK_FAILS(ResourceExhaustedError, "nesting", read(std::string(100'000, '[')));
}

}  // namespace test::checkpoints
