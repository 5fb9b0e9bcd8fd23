#include "checkpoint/support.hpp"

namespace test::checkpoints {

using tf::io::TorchLayout;

NamedArrays read_with_header(const std::string& path, const std::string& header, const std::string& data = "") {
  std::string bytes;
  tf::detail::append_fixed<std::uint64_t>(bytes, header.size());
  tf::io::write_file(path, bytes + header + data);
  return tf::io::read_safetensors(path);
}

TEST_CASE_METHOD(Saving, "safetensors round-trip, with any text as names") {
  NamedArrays tensors = sample_arrays();
  tensors["\"quoted\"\\\n\u5f20"] = 1.5;
  tf::io::write_safetensors(prefix, tensors, {{"format", "pt"}, {"\t", "}"}});
  CHECK(tf::io::read_safetensors(prefix) == tensors);
  CHECK(tf::io::SafetensorsReader(prefix).metadata().at("\t") == "}");
  CHECK_FAILS(InvalidArgumentError, "strings", tf::io::write_safetensors(prefix, {{"x", Names{"a"}}}));
  CHECK_FAILS(InvalidArgumentError, "UTF-8", tf::io::write_safetensors(prefix, {{"\xFF", 1}}));
  for (auto size = std::filesystem::file_size(prefix); size-- > 0;) {
    std::filesystem::resize_file(prefix, size);
    CHECK_FAILS(DataLossError, prefix + ": at offset", tf::io::read_safetensors(prefix));
  }
  CHECK(tf::io::read_safetensors(stored_file("arrays.safetensors")) == sample_arrays());
}

TEST_CASE_METHOD(Saving, "a safetensors header is strict JSON that tiles the file") {
  const std::string header = R"( {"\u00e9\u5f20\ud83d\ude00\/" : {"dtype":"BF16","later":[{"a":-1.5e+3},null,"]"],
                                 "shape":[ ],"data_offsets":[0,2]}, "__metadata__":null} )";
  CHECK(read_with_header(prefix, header, "\xC0\x3F") == NamedArrays{{"\u00e9\u5f20\U0001F600/", 1.5F}});

  const auto tensor = [](const std::string& shape, const std::string& offsets, const std::string& dtype = "U8") {
    return tf::detail::concat(R"({"dtype":")", dtype, R"(","shape":[)", shape, R"(],"data_offsets":[)", offsets, "]}");
  };
  const auto named = [](const std::string& name, const std::string& value) {
    return "{\"" + name + "\":" + value + "}";
  };
  const std::string good = tensor("2", "0,2");
  const auto and_then = [&](const char* name) { return tf::detail::concat(good, ",\"", name, "\":", good); };
  for (const std::string& bad :
       {named("x", good) + "}", named("x", good + ","), named("x", and_then("x")), named("x", and_then("y")),
        named("\\ud83d", good), named("\\q", good), named("\xC0\x80", good), named("\n", good), named("x", "{}"),
        named("x", tensor("02", "0,2")), named("x", tensor("2.0", "0,2")), named("x", tensor("-2", "0,2")),
        named("x", tensor("3", "0,2")), named("x", tensor("1", "0,1")), named("x", tensor("1", "1,2")),
        named("x", tensor("2", "2,0")), named("x", tensor("1000000000000", "0,1000000000000"))}) {
    INFO(bad);
    CHECK_FAILS(DataLossError, prefix + ": at offset", read_with_header(prefix, bad, "ab"));
  }
  CHECK_FAILS(UnimplementedError, "F8_E8M0", read_with_header(prefix, named("x", tensor("2", "0,2", "F8_E8M0")), "ab"));
  const auto widened = [&](const char* dtype) {
    return read_with_header(prefix, named("x", tensor("5", "0,5", dtype)), "\x01\x38\xFC\x7E\x7F").at("x").as<float>();
  };
  CHECK(near(widened("F8_E4M3"), {0x1p-9, 1, -384, 448, nan}, 0));
  CHECK(near(widened("F8_E5M2"), {0x1p-16, 0.5, -inf, nan, nan}, 0));
  CHECK_FAILS(ResourceExhaustedError, "nesting", read_with_header(prefix, R"({"x":{"y":)" + std::string(100'000, '[')));
}

AnyArray column(const AnyArray& values) { return tf::detail::with_shape(values, {values.size(), 1}); }

TEST_CASE("PyTorch's layouts convert both ways") {
  const NamedArrays torch{{"fc.weight", Floats{{1, 2, 3, 4, 5, 6}}},
                          {"conv.weight", Floats{{{1, 2}}, {{3, 4}}, {{5, 6}}}},
                          {"conv.bias", Floats{7, 8, 9}},
                          {"bn.running_mean", Floats{1}},
                          {"lstm.weight_ih_l0", column(Floats{1, 2, 3, 4})},
                          {"lstm.weight_hh_l0", column(Floats{5, 6, 7, 8})},
                          {"lstm.bias_ih_l0", Floats{10, 20, 30, 40}},
                          {"lstm.bias_hh_l0", Floats{1, 2, 3, 4}},
                          {"gru.weight_ih", Doubles{{1, 2}, {3, 4}, {5, 6}}},
                          {"gru.weight_hh", column(Doubles{7, 8, 9})},
                          {"gru.bias_ih", Doubles{1, 2, 3}},
                          {"gru.bias_hh", Doubles{4, 5, 6}},
                          {"words.weight", Ints{1}},
                          {"other", 1}};
  const NamedArrays ours{{"dense/kernel", column(Floats{1, 4, 2, 5, 3, 6})},
                         {"conv1d/kernel", Floats{{{1, 3, 5}}, {{2, 4, 6}}}},
                         {"conv1d/bias", Floats{7, 8, 9}},
                         {"norm/moving_mean", Floats{1}},
                         {"lstm_cell/kernel", Floats{{1, 3, 2, 4}, {5, 7, 6, 8}}},
                         {"lstm_cell/bias", Floats{11, 33, 21, 44}},
                         {"gru_cell/kernel", Doubles{{3, 1, 5}, {4, 2, 6}}},
                         {"gru_cell/recurrent_kernel", Doubles{{8, 7, 9}}},
                         {"gru_cell/bias", Doubles{{2, 1, 3}, {5, 4, 6}}},
                         {"embeddings", Ints{1}},
                         {"other", 1}};
  TorchLayout layout;
  layout.linear("fc", "dense", {.flattened_channels = 2}).conv("conv", "conv1d").norm("bn", "norm");
  layout.lstm("lstm", "lstm_cell").gru("gru", "gru_cell", {.suffix = ""}).rename("words.weight", "embeddings");
  CHECK(layout.from_torch(torch) == ours);
  NamedArrays summed = torch;
  summed["lstm.bias_ih_l0"] = Floats{11, 22, 33, 44};
  summed["lstm.bias_hh_l0"] = Floats{0, 0, 0, 0};
  CHECK(layout.to_torch(ours) == summed);

  CHECK_FAILS(NotFoundError, "no tensor 'head.weight'", TorchLayout().linear("head", "dense").from_torch(torch));
  CHECK_FAILS(InvalidArgumentError, "'conv.weight' must be", TorchLayout().linear("conv", "dense").from_torch(torch));
  CHECK_FAILS(InvalidArgumentError, "of a GRU", TorchLayout().gru("lstm", "cell").from_torch(torch));
  CHECK_FAILS(InvalidArgumentError, "two tensors", TorchLayout().rename("fc.weight", "other").from_torch(torch));
}

TEST_CASE_METHOD(Saving, "variables go to safetensors and back") {
  const tf::Variable kernel(Floats{{1, 2}}, {.name = "dense/kernel"}), bias(Floats{3, 4}, {.name = "dense/bias"});
  const tf::Variable slot(5.0F, {.name = "slot", .trainable = false});
  initialize();
  const tf::train::SafetensorsOptions as_torch{.layout = TorchLayout().linear("fc", "dense")};
  tf::train::save_safetensors(session, prefix, as_torch);
  CHECK(tf::io::read_safetensors(prefix) ==
        NamedArrays{{"fc.weight", column(Floats{1, 2})}, {"fc.bias", Floats{3, 4}}});

  tf::Session other;
  CHECK_FAILS(NotFoundError, "lacks [dense/bias, dense/kernel]", tf::train::restore_safetensors(other, prefix));
  CHECK(tf::train::restore_safetensors(other, prefix, {.var_list = {{"fc.bias", bias}}}) == Names{"fc.weight"});
  CHECK(tf::train::restore_safetensors(other, prefix, as_torch).empty());
  CHECK(near(other.run(kernel), {{1, 2}}));

  tf::train::save_safetensors(session, prefix);
  tf::train::restore_safetensors(other, prefix);
  CHECK(other.run(slot)() == 5);
}

TEST_CASE_METHOD(Saving, "a tensor that weft cannot hold matters only if it is needed") {
  const tf::Variable w(1.0F, {"w"});
  const std::string header = R"({"w":{"dtype":"F32","shape":[],"data_offsets":[0,4]},)"
                             R"("scale":{"dtype":"F8_E8M0","shape":[],"data_offsets":[4,5]}})";
  CHECK_THROWS_AS(read_with_header(prefix, header, std::string(5, '\0')), tf::UnimplementedError);
  CHECK(tf::train::restore_safetensors(session, prefix) == Names{"scale"});
  CHECK(session.run(w)() == 0);
  CHECK_FAILS(UnimplementedError, "F8_E8M0",
              tf::train::restore_safetensors(session, prefix, {.var_list = {{"scale", w}}}));
}

TEST_CASE_METHOD(Saving, "an empty var_list saves and restores nothing") {
  const tf::Variable w(1.0F, {"w"});
  initialize();
  const auto mistyped = tf::trainable_variables("v");
  CHECK_FAILS(InvalidArgumentError, "var_list is empty",
              tf::train::save_safetensors(session, prefix, {.var_list = mistyped}));
  tf::train::save_safetensors(session, prefix, {.var_list = {w}});
  CHECK_FAILS(InvalidArgumentError, "var_list is empty",
              tf::train::restore_safetensors(session, prefix, {.var_list = mistyped}));
  CHECK_FAILS(InvalidArgumentError, "no variables", Saver{mistyped});
}

}  // namespace test::checkpoints
