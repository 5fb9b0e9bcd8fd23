// #undef None
#define None 0L
#include <weft/weft.hpp>
