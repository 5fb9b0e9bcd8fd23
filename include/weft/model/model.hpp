#pragma once

#include <concepts>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/subset.hpp"
#include "weft/graph/tensor.hpp"
#include "weft/io/limits.hpp"
#include "weft/variable/variable.hpp"

namespace weft {

class OpTable;

namespace detail {

/// Holds an OpTable, or none, so that only a program that gives one needs its header.
struct OptionalOpTable {
  OptionalOpTable() = default;
  template <std::same_as<OpTable> Table>
  OptionalOpTable(Table given) : table(std::make_shared<const Table>(std::move(given))) {}

  std::shared_ptr<const OpTable> table;
};

}  // namespace detail

/// The keyword arguments of `import_model`.
struct ModelOptions {
  /// Whether the weights are variables, which need their initializers, and not constants.
  bool trainable = false;
  /// A scope for the names of the variables, for a graph that has several models.
  std::string name{};
  /// Tensors of the graph that take the place of the file's tensors of these names.
  std::map<std::string, AnyTensor> input_map{};
  /// The names of any of the file's tensors, to be the outputs in place of its own. Only what they need is imported.
  Subset<std::vector<std::string>> outputs = Subset<std::vector<std::string>>::all();
  /// The one signature of a SavedModel to import. By default all are, and "serving_default" names inputs and outputs.
  std::string signature{};
  /// The tags of the graph to take from a SavedModel. By default it is the one tagged "serve", or the only one.
  std::vector<std::string> tags{};
  /// For TensorFlow's files, an OpTable such as `linalg_ops()`. Its rows join the standard ones, or replace them.
  detail::OptionalOpTable ops{};
  io::Limits limits{};
};

/// A tensor or a variable, with the name that a file gives it.
template <std::derived_from<AnyTensor> Handle> struct Named {
  std::string name;
  Handle tensor;
};

/// One way to call a SavedModel.
struct Signature {
  std::vector<Named<AnyTensor>> inputs{}, outputs{};
};

namespace detail {

class ModelBuilder;

/// The other spelling of a tensor's name: "x:0" for "x", and the reverse.
inline std::string other_spelling(std::string_view name) {
  return name.ends_with(":0") ? std::string(name.substr(0, name.size() - 2)) : concat(name, ":0");
}

template <class Handle> const Handle* find_named(const std::vector<Named<Handle>>& list, std::string_view name) {
  for (const std::string& spelling : {std::string(name), other_spelling(name)}) {
    for (const Named<Handle>& each : list) {
      if (each.name == spelling) return &each.tensor;
    }
  }
  return nullptr;
}

/// Throws an error that lists the names if none fits. No name stands for the only one.
template <class Handle>
Handle named(const std::vector<Named<Handle>>& list, std::string_view kind, std::string_view name, Location where) {
  if (name.empty() && list.size() == 1) return list[0].tensor;
  if (const Handle* found = find_named(list, name)) return *found;
  constexpr std::size_t most_listed = 30;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < list.size() && i < most_listed; ++i) names.push_back(concat("'", list[i].name, "'"));
  if (list.size() > most_listed) names.push_back(concat("and ", list.size() - most_listed, " more"));
  if (list.empty()) names.emplace_back(kind == "variable" ? "none without {.trainable = true}" : "none");
  fail<NotFoundError>("the model has no ", kind, " '", name, "'; it has ", comma_separated(names), " (at ", where, ")");
}

}  // namespace detail

/// What `import_model` has added to a graph, under the file's names. "x" and "x:0" are the same name.
class Model {
 public:
  /// The tensors to feed, in the file's order.
  const std::vector<Named<AnyTensor>>& inputs() const { return inputs_; }
  /// The results, in the file's order.
  const std::vector<Named<AnyTensor>>& outputs() const { return outputs_; }
  /// The weights of a trainable model, and its running statistics, which are not `trainable()`.
  const std::vector<Named<AnyVariable>>& variables() const { return variables_; }
  /// Every tensor that the file names outside its loops, branches and functions, each after those that it needs.
  const std::vector<Named<AnyTensor>>& tensors() const { return tensors_; }
  /// The signatures of a SavedModel.
  const std::map<std::string, Signature>& signatures() const { return signatures_; }
  /// How many nodes of each of the format's ops were imported.
  const std::map<std::string, std::size_t>& op_counts() const { return op_counts_; }

  /// The input of a name, or the only one; throws if it has another dtype or shape.
  template <Storable T, Dim... Dims> Tensor<T, Dims...> input(std::string_view name = {}, Location where = {}) const {
    return detail::named(inputs_, "input", name, where).template as<T, Dims...>(where);
  }

  /// The output of a name, or the only one; throws if it has another dtype or shape.
  template <Storable T, Dim... Dims> Tensor<T, Dims...> output(std::string_view name = {}, Location where = {}) const {
    return detail::named(outputs_, "output", name, where).template as<T, Dims...>(where);
  }

  /// The variable of a name, in the file's layout.
  template <Element T, Dim... Dims> Variable<T, Dims...> variable(std::string_view name, Location where = {}) const {
    return detail::named(variables_, "variable", name, where).template as<T, Dims...>(where);
  }

  /// Any input, output or inner tensor, such as the features that a new head starts from.
  AnyTensor tensor(std::string_view name, Location where = {}) const {
    for (const auto* list : {&inputs_, &outputs_}) {
      if (const AnyTensor* found = detail::find_named(*list, name)) return *found;
    }
    return detail::named(tensors_, "tensor", name, where);
  }

  /// The same with its dtype, and optionally its shape, in the type.
  template <Storable T, Dim... Dims> Tensor<T, Dims...> tensor(std::string_view name, Location where = {}) const {
    return tensor(name, where).template as<T, Dims...>(where);
  }

 private:
  friend class detail::ModelBuilder;

  std::vector<Named<AnyTensor>> inputs_, outputs_, tensors_;
  std::vector<Named<AnyVariable>> variables_;
  std::map<std::string, Signature> signatures_;
  std::map<std::string, std::size_t> op_counts_;
};

}  // namespace weft
