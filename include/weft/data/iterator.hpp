#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weft/data/iterator_ops.hpp"
#include "weft/data/values.hpp"

namespace weft::data {

/// Brings the elements of a dataset into a graph. Each session has its own place in them, which a Saver keeps.
template <Component... Cs> class Iterator {
 public:
  /// An iterator that `make_initializer` points at any dataset whose elements fit these shapes, or have any.
  static Iterator from_structure(const std::vector<Shape>& shapes = {}, Name name = {}) {
    return Iterator(detail::default_store(), structure_for(shapes, name.location()), nullptr, name);
  }

  /// An iterator that reads, in each run, from the one whose `string_handle()` is fed for `handle`.
  static Iterator from_string_handle(Scalar<std::string> handle, const std::vector<Shape>& shapes = {},
                                     Location where = {}) {
    return Iterator(std::move(handle), structure_for(shapes, where));
  }

  /// The next element in each run, as a tensor or a tuple of them; after the last, the run throws OutOfRangeError.
  auto get_next(Name name = {}) const {
    const Operation next = iterator_ ? detail::add_get_next(iterator_, name)
                                     : detail::add_get_next(detail::edge_of(handle_), structure_, name);
    return detail::untupled(detail::tensors_of<detail::DTypeOfComponent<Cs>...>(next));
  }

  /// The operation that starts a pass over the dataset that this iterator was made from.
  Operation initializer(Location where = {}) const {
    if (!initializer_) detail::fail("only make_initializable_iterator() gives an initializer (at ", where, ")");
    return initializer_;
  }

  /// An operation that starts a pass over `dataset`.
  Operation make_initializer(const Dataset<Cs...>& dataset, Name name = {}) const {
    return detail::add_initializer(own_op(name.location()), stage_of(dataset), name);
  }

  /// The string that stands for this iterator in `from_string_handle`.
  Scalar<std::string> string_handle(Name name = {}) const {
    const detail::Node& node = node_of(own_op(name.location()));
    return detail::to_tensor<std::string>(*node.graph, node.name, name.value_or("IteratorToStringHandle"));
  }

  /// What is known of each component's shape.
  const std::vector<Shape>& output_shapes() const { return structure_.shapes; }

 private:
  friend Dataset<Cs...>;

  Iterator(detail::GraphStore& graph, const detail::Structure& structure, const detail::StagePtr& one_shot, Name name)
      : structure_(structure),
        iterator_(detail::add_resource(graph, detail::make_op<detail::IteratorOp>(structure, one_shot), name)) {}
  Iterator(Scalar<std::string> handle, detail::Structure structure)
      : structure_(std::move(structure)), handle_(std::move(handle)) {}

  static detail::Structure structure_for(const std::vector<Shape>& shapes, Location where) {
    if (!shapes.empty() && shapes.size() != sizeof...(Cs))
      detail::fail("there are ", shapes.size(), " shapes for ", sizeof...(Cs), " components (at ", where, ")");
    return {{dtype_of<detail::DTypeOfComponent<Cs>>...},
            shapes.empty() ? std::vector<Shape>{(detail::String<Cs> ? Shape{} : Shape::unknown())...} : shapes};
  }

  const Operation& own_op(Location where) const {
    if (!iterator_) detail::fail("an iterator from a string handle only has get_next (at ", where, ")");
    return iterator_;
  }

  detail::Structure structure_;
  Operation iterator_, initializer_;
  Scalar<std::string> handle_;
};

}  // namespace weft::data
