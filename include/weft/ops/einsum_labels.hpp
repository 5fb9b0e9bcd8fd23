#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/shape_rules.hpp"

// The notation of einsum. A term has one character, a label, for each axis of a tensor. The label `ellipsis` stands for
// all the axes that the others leave over, so a term also describes a tensor whose rank only a run knows.
namespace weft::detail {

using Term = std::string;

inline constexpr char ellipsis = '.';

inline bool has_label(std::string_view term, char label) { return term.find(label) != std::string_view::npos; }

/// The labels of `term` that are, or are not, among `others`, each once.
inline Term filter_labels(std::string_view term, std::string_view others, bool are_among) {
  Term found;
  for (const char label : term) {
    if (has_label(others, label) == are_among && !has_label(found, label)) found += label;
  }
  return found;
}
inline Term labels_among(std::string_view term, std::string_view others) { return filter_labels(term, others, true); }
inline Term labels_except(std::string_view term, std::string_view others) { return filter_labels(term, others, false); }

/// The pieces of a text between its commas.
inline std::vector<Term> split_terms(std::string_view text) {
  std::vector<Term> terms(1);
  for (const char character : text) {
    if (character == ',') {
      terms.emplace_back();
    } else {
      terms.back() += character;
    }
  }
  return terms;
}

/// `shape`, with the rank that a term without an ellipsis gives it.
inline Shape shape_of_term(std::string_view term, const Shape& shape) {
  const bool is_open = has_label(term, ellipsis);
  const int named = static_cast<int>(term.size()) - (is_open ? 1 : 0);
  if (!shape.has_rank()) return is_open ? shape : Shape::unknown(named);
  if (shape.rank() < named || (!is_open && shape.rank() > named))
    fail("an operand of shape ", shape, " has ", named, named == 1 ? " label" : " labels");
  return shape;
}

/// The axis at a position of a term. After an ellipsis it is counted from the end.
inline int axis_in_term(std::string_view term, std::size_t position) {
  return static_cast<int>(position) - (term.find(ellipsis) < position ? static_cast<int>(term.size()) : 0);
}

/// What some tensors' shapes tell of their labels' sizes. They must agree, except that ellipses broadcast.
class LabelSizes {
 public:
  LabelSizes() { sizes_.fill(None); }

  void add(std::string_view term, const Shape& given) {
    const Shape shape = shape_of_term(term, given);
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (term[i] == ellipsis) {
        const int first = static_cast<int>(i), after = static_cast<int>(term.size() - i - 1);
        ellipsis_ = broadcast(ellipsis_, sub_shape(shape, first, shape.rank() - after));
        continue;
      }
      const Dim size = shape[axis_in_term(term, i)];
      Dim& known = sizes_[static_cast<unsigned char>(term[i])];
      if (size != None && known != None && size != known)
        fail("label '", term.substr(i, 1), "' has sizes ", known, " and ", size);
      known = std::max(known, size);
    }
  }

  Shape shape_of(std::string_view term) const {
    Shape shape;
    for (const char label : term) shape = join_shapes(shape, axes_of(label));
    return shape;
  }

  /// The number of elements, with a guess for each size that is unknown.
  double estimate(std::string_view term) const {
    constexpr double guess = 32;
    double count = 1;
    for (const char label : term) {
      const Shape axes = axes_of(label);
      if (!axes.has_rank()) count *= guess;
      for (const Dim size : axes) count *= size == None ? guess : static_cast<double>(size);
    }
    return count;
  }

 private:
  Shape axes_of(char label) const {
    return label == ellipsis ? ellipsis_ : Shape{sizes_[static_cast<unsigned char>(label)]};
  }

  std::array<Dim, 128> sizes_{};
  Shape ellipsis_;
};

/// The terms of an equation.
struct Equation {
  explicit Equation(std::string_view text) {
    const std::size_t arrow = text.find("->");
    const Term left = labels_in(text.substr(0, arrow));
    inputs = split_terms(left);
    for (const Term& input : inputs) {
      if (std::count(input.begin(), input.end(), ellipsis) > 1) fail("an operand can have only one ellipsis");
    }
    output = arrow == std::string_view::npos ? implicit_output(left) : labels_in(text.substr(arrow + 2));
    if (has_label(output, ',')) fail("an equation has one output");
    if (labels_except(output, "") != output) fail("the output repeats a label");
    if (!has_label(left, ellipsis)) std::erase(output, ellipsis);
    if (const Term unknown = labels_except(output, left); !unknown.empty())
      fail("label '", unknown.substr(0, 1), "' of the output is in no operand");
  }

  std::vector<Term> inputs;
  Term output;

 private:
  /// The labels and commas of one side.
  static Term labels_in(std::string_view side) {
    Term labels;
    for (std::size_t i = 0; i < side.size(); ++i) {
      const char character = side[i];
      const bool is_letter = (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
      if (side.substr(i).starts_with("...")) {
        i += 2;
      } else if (!is_letter && character != ',' && character != ' ') {
        fail("an equation has letters, commas, '...' and one '->', but not '", side.substr(i, 1), "'");
      }
      if (character != ' ') labels += character;
    }
    return labels;
  }

  /// The ellipsis, and then the labels that occur once, in alphabetical order with capitals first.
  static Term implicit_output(const Term& left) {
    Term labels(1, ellipsis);
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      if (std::count(left.begin(), left.end(), letter) == 1) labels += letter;
    }
    return labels;
  }
};

}  // namespace weft::detail
