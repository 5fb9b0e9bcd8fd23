#pragma once

#include <string_view>

#include "weft/graph_def/operand.hpp"
#include "weft/model/look_up.hpp"

// The ops on lookup tables that never change. The first input of each is a table's handle.
namespace weft::detail::tensorflow {

/// Whether an op fills a table with the keys and values that are its second and third input.
inline bool fills_table(std::string_view op) { return op == "InitializeTableV2" || op == "LookupTableImportV2"; }

inline const TableEntries& entries_of_table(const HandleNode& n) {
  if (!n.operand(0).table) fail("input 0 is not a lookup table");
  return *n.operand(0).table;
}

/// `TableInitializers` has given the node its keys and values as inputs.
inline Outcome filled_table(const HandleNode& n) {
  if (n.inputs().empty())
    fail<UnimplementedError>("weft imports a table only if one initializer fills it with tensors of the main graph");
  const untyped::Value keys = n.tensor(0), values = n.tensor(1);
  if (keys.dtype() != n.attr<DType>("key_dtype") || values.dtype() != n.attr<DType>("value_dtype"))
    fail("its initializer gives it keys of ", to_string(keys.dtype()), " and values of ", to_string(values.dtype()));
  values.set_shape(keys.set_shape({None}).shape());
  return {{Operand{.table = TableEntries{keys.edge(), values.edge()}}}};
}

inline void add_table_ops(HandleOps& ops) {
  ops["HashTableV2"] = &filled_table;
  ops["InitializeTableV2"] = ops["LookupTableImportV2"] = [](const HandleNode& n) {
    entries_of_table(n);  // which are this node's, from the start
    return Outcome{};
  };
  ops["LookupTableFindV2"] = [](const HandleNode& n) {
    const TableEntries& table = entries_of_table(n);
    return tensor_outcome(untyped::look_up(table.keys, table.values, n.tensor(2), n.tensor(1)).edge());
  };
  ops["LookupTableSizeV2"] = [](const HandleNode& n) {
    return tensor_outcome(untyped::element_count(untyped::distinct(entries_of_table(n).keys).counts).edge());
  };
}

}  // namespace weft::detail::tensorflow
