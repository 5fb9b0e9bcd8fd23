#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/graph_file.hpp"

// The messages of saved_model.pb. It holds one or more MetaGraphs: a GraphDef, and what it takes to call it.
namespace weft::detail::tensorflow {

/// The graph's tensor for each of a signature's names. A sparse or ragged tensor has none.
struct SignatureDef {
  std::map<std::string, std::string> inputs, outputs;
};

/// What TensorFlow 2 says of a variable.
struct SavedVariable {
  std::string name;
  bool is_trainable = false;
};

/// The key of an entry of a map whose values are messages, and the value.
inline std::pair<std::string, WireMessage> parse_map_entry(const WireMessage& entry, io::Limits& limits) {
  std::pair<std::string, WireMessage> parsed{"", WireMessage("")};
  for (const WireField& field : entry) {
    if (field.number == 1) parsed.first = field.bytes();
    if (field.number == 2) parsed.second = field.message();
  }
  take_memory("an entry", 2 * sizeof(SignatureDef) + parsed.first.size(), limits);
  return parsed;
}

/// The last value of a field of strings, which is empty if it has none.
inline std::string text_field(const WireMessage& message, std::uint32_t number) {
  std::string_view text;
  for (const WireField& field : message) {
    if (field.number == number) text = field.bytes();
  }
  return std::string(text);
}

class MetaGraph {
 public:
  /// Reads the one with these tags, or with none given the one for serving or the only one.
  MetaGraph(const std::string& path, const std::vector<std::string>& tags, io::Limits& limits) {
    for (const FileField& field : choose(WireFile(path, limits), {tags.begin(), tags.end()}, limits)) {
      if (field.number == 2) graph_.emplace(field.message(), limits);
      if (field.number == 3) restore_op = text_field(field.read().message(), 3);
      if (field.number == 4) add_collection(field.read().message(), limits);
      if (field.number == 5) add_signature(field.read().message(), limits);
      if (field.number == 7) add_objects(field.message(), limits);
    }
  }

  GraphFile take_graph() {
    if (!graph_) fail<DataLossError>("the SavedModel has no graph");
    return std::move(*graph_);
  }

  /// The node that sets the variables from the checkpoint.
  std::string restore_op;
  std::map<std::string, SignatureDef> signatures;
  /// TensorFlow 1's trainable variables, by the names of their tensors.
  std::set<std::string> trainable;
  /// TensorFlow 2's variables, by their numbers among the saved objects.
  std::map<std::size_t, SavedVariable> objects;

 private:
  using Tags = std::set<std::string>;

  static WireFile choose(const WireFile& file, const Tags& wanted, io::Limits& limits) {
    constexpr std::size_t most_graphs = 256;
    std::vector<WireFile> graphs;
    std::vector<std::string> listed;
    for (const FileField& field : file) {
      if (field.number != 2) continue;
      if (graphs.size() == most_graphs)
        fail<ResourceExhaustedError>("the SavedModel has more than ", most_graphs, " graphs");
      const Tags tags = tags_of(graphs.emplace_back(field.message()), limits);
      if (tags == (wanted.empty() ? Tags{"serve"} : wanted)) return graphs.back();
      listed.push_back(concat("{", comma_separated(tags), "}"));
    }
    if (graphs.empty()) fail<DataLossError>("the SavedModel has no graph");
    if (wanted.empty() && graphs.size() == 1) return graphs[0];
    fail<NotFoundError>("the SavedModel has no graph with the `tags` {",
                        wanted.empty() ? "serve" : comma_separated(wanted), "}; it has ", comma_separated(listed));
  }

  static Tags tags_of(const WireFile& meta_graph, io::Limits& limits) {
    Tags tags;
    for (const FileField& field : meta_graph) {
      if (field.number != 1) continue;
      for (const FileField& part : field.message()) {
        if (part.number != 4) continue;
        take_memory("a tag", proto::growth * sizeof(std::string) + part.size, limits);
        tags.emplace(part.read().bytes());
      }
    }
    return tags;
  }

  void add_collection(const WireMessage& entry, io::Limits& limits) {
    const auto [name, collection] = parse_map_entry(entry, limits);
    if (name != "trainable_variables") return;
    for (const WireField& list : collection) {
      if (list.number != 2) continue;
      for (const WireField& variable : list.message()) {
        take_memory("a variable's name", proto::growth * sizeof(std::string), limits);
        trainable.insert(text_field(variable.message(), 1));
      }
    }
  }

  void add_signature(const WireMessage& entry, io::Limits& limits) {
    const auto [name, message] = parse_map_entry(entry, limits);
    if (name.starts_with("__saved_model_")) return;  // the ops that fill tables or train, which are not to be called
    SignatureDef& signature = signatures[name];
    for (const WireField& field : message) {
      if (field.number != 1 && field.number != 2) continue;
      const auto [key, tensor] = parse_map_entry(field.message(), limits);
      (field.number == 1 ? signature.inputs : signature.outputs)[key] = text_field(tensor, 1);
    }
  }

  void add_objects(const WireFile& object_graph, io::Limits& limits) {
    std::size_t number = 0;
    for (const FileField& object : object_graph) {
      if (object.number != 1) continue;
      for (const FileField& kind : object.message()) {
        if (kind.number != 7) continue;
        take_memory("a variable's name", proto::growth * sizeof(SavedVariable) + kind.size, limits);
        SavedVariable& variable = objects[number];
        for (const WireField& field : kind.read().message()) {
          if (field.number == 3) variable.is_trainable = field.value<bool>();
          if (field.number == 6) variable.name = field.bytes();
        }
      }
      ++number;
    }
  }

  std::optional<GraphFile> graph_;
};

}  // namespace weft::detail::tensorflow
