// All of weft::gpu.
#include "weft/gpu.ipp"
