// The definitions of the rewrites that ops name. They need several ops' attributes, so no op can include them.
#pragma once

#ifndef WEFT_COMPILED
#include "weft/rewrites/attention.ipp"
#include "weft/rewrites/gelu.ipp"
#include "weft/rewrites/layer_norm.ipp"
#include "weft/rewrites/transposes.ipp"
#endif
