// All of weft::models.
#include "weft/model.ipp"
