#pragma once

#include <weft/checkpoint.hpp>
#include <weft/data.hpp>
#include <weft/graph_def.hpp>
#include <weft/io.hpp>
#include <weft/lookup.hpp>
#include <weft/model.hpp>
#include <weft/summary.hpp>
#include <weft/supervisor.hpp>

#include <filesystem>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::portable {

namespace fs = std::filesystem;

/// A program that writes a file of each format into a folder, and checks such a folder.
struct EveryFormat : Fresh {
  /// What a stream in text mode would change, or end at.
  const std::string awkward{"a\r\nb\n\x1A\0c", 8};
  const Floats numbers{{1, 10}, {13, 26}};
  const xt::xarray<std::uint8_t> picture{{{10, 13, 26}, {0, 255, 10}}, {{1, 2, 3}, {4, 5, 6}}};
  const tf::Variable<float> weights{Floats(xt::zeros<float>({2, 2})), {.name = "weights"}};
  const tf::Tensor<float> x = tf::placeholder<float>(Shape{2, 2}, "x");
  const tf::Tensor<float> y = tf::identity(x + weights, "y");
  const tf::Tensor<std::int64_t> next = tf::data::range(5).make_one_shot_iterator().get_next();

  void write(const fs::path& folder) {
    session.run(weights.assign(numbers));
    session.run(next);
    tf::io::write_file(folder / "bytes", awkward);
    tf::io::write_file(folder / "table.csv", "size\r\n1.5\r\n");
    tf::io::write_npy(folder / "array.npy", numbers);
    tf::io::write_npz(folder / "arrays.npz", {{"numbers", numbers}}, {.compressed = true});
    tf::image::write_image(folder / "picture.png", picture);
    tf::io::TFRecordWriter(folder / "records.tfrecords").write(awkward);
    tf::summary::FileWriter(folder / "events").add_scalar("loss", 10, 26);
    tf::train::save_safetensors(session, folder / "weights.safetensors");
    tf::train::Saver().save(session, folder / "run" / "model", {.global_step = 1});
    tf::io::write_graph(tf::graph_util::convert_variables_to_constants(session, {y}), folder / "graph.pb");
    tf::export_onnx(session, folder / "model.onnx", {{"x", x}}, {{"y", y}}, {.external_data = true});
  }

  void check(const fs::path& folder) {
    CHECK(tf::io::read_file(folder / "bytes") == awkward);
    CHECK(tf::io::read_csv(folder / "table.csv").column<double>("size")(0) == 1.5);
    CHECK(tf::io::read_npy<float>(folder / "array.npy") == numbers);
    CHECK(tf::io::read_npz(folder / "arrays.npz").at("numbers").as<float>() == numbers);
    CHECK(tf::image::read_image(folder / "picture.png") == picture);
    CHECK(tf::io::TFRecordReader(folder / "records.tfrecords").read() == awkward);
    CHECK(tf::io::read_safetensors(folder / "weights.safetensors").at("weights").as<float>() == numbers);

    std::vector<std::int64_t> steps;
    for (const auto& event : tf::train::summary_iterator(*fs::directory_iterator(folder / "events")))
      steps.push_back(event.step);
    CHECK(steps == std::vector<std::int64_t>{0, 26});

    tf::train::Saver().restore(session, tf::train::latest_checkpoint(folder / "run").value());
    CHECK(session.run(weights) == numbers);
    CHECK(session.run(next)() == 1);

    for (const char* name : {"graph.pb", "model.onnx"}) {
      const tf::Model model = tf::import_model(folder / name);
      CHECK(session.run(model.output<float>("y"), {{model.input<float>("x"), numbers}}) == Floats(2 * numbers));
    }
  }
};

}  // namespace test::portable
