#pragma once

// Stands in a plain struct and names all of its members, in order; leaving one out does not compile. Equality,
// hashing, printing and export of an op follow from this. A macro, since nothing else can spell a member's name.
#define WEFT_ATTRIBUTES(...)                                                                     \
  template <class Self, class Visitor> static void reflect(const Self& self, Visitor& visitor) { \
    const auto& [__VA_ARGS__] = self;                                                            \
    visitor.add_all(#__VA_ARGS__, __VA_ARGS__);                                                  \
  }
