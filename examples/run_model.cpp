// Describes a model, or runs it on the arrays of an .npz file.
#include <weft/graph_def/image_ops.hpp>
#include <weft/io/npz.hpp>
#include <weft/model.hpp>
#include <weft/weft.hpp>

#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/arguments.hpp"
#include "support/session_flags.hpp"

namespace {

namespace tf = weft;

void print(const std::string& title, const std::vector<tf::Named<tf::AnyTensor>>& tensors) {
  std::cout << title << ":\n";
  for (const auto& [name, tensor] : tensors)
    std::cout << "  " << name << ": " << to_string(tensor.dtype()) << ' ' << tensor.shape() << '\n';
}

void describe(const tf::Model& model) {
  print("inputs", model.inputs());
  print("outputs", model.outputs());
  for (const auto& [name, signature] : model.signatures()) {
    print("inputs of signature " + name, signature.inputs);
    print("outputs of signature " + name, signature.outputs);
  }
  std::cout << "ops:\n";
  for (const auto& [op, count] : model.op_counts()) std::cout << "  " << op << ": " << count << '\n';
}

void run(int argc, char** argv) {
  example::Arguments arguments("Runs a model, or with only MODEL prints its inputs, outputs and ops.");
  std::string path, inputs, outputs, listed;
  std::vector<std::string> fetches;
  tf::ModelOptions options{.ops = tf::image_ops()};
  arguments.option("MODEL", path, "an ONNX file, a frozen GraphDef, or the folder of a SavedModel")
      .option("--inputs", inputs, "an .npz file with an array for each input, by name")
      .option("--outputs", outputs, "the .npz file to write; its names lose a leading slash")
      .option("--fetch", fetches, "a tensor to compute, in place of the model's outputs; may be repeated")
      .option("--signature", options.signature, "for a SavedModel")
      .option("--find", listed, "print the tensors whose names have this text");
  example::SessionFlags flags(arguments);
  if (!arguments.parse(argc, argv)) return;
  if (!inputs.empty() && outputs.empty()) throw std::invalid_argument("--inputs needs --outputs");

  if (!fetches.empty()) options.outputs = fetches;
  const tf::Model model = tf::import_model(path, options);
  if (!listed.empty()) {
    auto found = model.tensors();
    std::erase_if(found, [&](const auto& each) { return each.name.find(listed) == std::string::npos; });
    print("tensors", found);
  } else if (outputs.empty()) {
    describe(model);
  }
  if (outputs.empty()) return;

  tf::Session session(flags.options());
  session.run(tf::global_variables_initializer());
  const tf::io::NamedArrays fed = inputs.empty() ? tf::io::NamedArrays() : tf::io::read_npz(inputs);
  // PyTorch starts the names of inner tensors with a slash, which a name in an archive must not have.
  tf::io::NamedArrays results;
  for (auto& [name, array] : tf::run_model(session, model, fed)) {
    const std::string key = name.starts_with('/') ? name.substr(1) : name;
    if (!results.emplace(key, std::move(array)).second) throw std::invalid_argument("two outputs are named " + key);
  }
  tf::io::write_npz(outputs, results);
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
