// All of weft::models.
#include "weft/graph_def/freeze.ipp"
#include "weft/graph_def/import.ipp"
#include "weft/graph_def/standard_ops.ipp"
#include "weft/model.ipp"
