#include <map>

#include "support/derivatives.hpp"

namespace test {

/// einsum by its definition, for terms of letters only. An axis of size 1 broadcasts.
Doubles einsum_by_loops(const std::vector<std::string>& terms, const std::vector<Doubles>& operands,
                        const std::string& output) {
  std::map<char, std::size_t> sizes, at;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    for (std::size_t axis = 0; axis < terms[k].size(); ++axis) {
      std::size_t& size = sizes.emplace(terms[k][axis], 1).first->second;
      if (size == 1) size = operands[k].shape(axis);
    }
  }
  std::vector<std::size_t> shape;
  for (const char label : output) shape.push_back(sizes[label]);
  Doubles result = xt::zeros<double>(shape);
  const auto position = [&](const std::string& term, const Doubles& array) {
    std::size_t flat = 0;
    for (std::size_t axis = 0; axis < term.size(); ++axis)
      flat = flat * array.shape(axis) + at[term[axis]] % array.shape(axis);
    return flat;
  };
  std::size_t count = 1;
  for (const auto& [label, size] : sizes) count *= size;
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t rest = i;
    for (const auto& [label, size] : sizes) at[label] = std::exchange(rest, rest / size) % size;
    double product = 1;
    for (std::size_t k = 0; k < terms.size(); ++k) product *= operands[k].flat(position(terms[k], operands[k]));
    result.flat(position(output, result)) += product;
  }
  return result;
}

TEST_CASE("einsum agrees with its definition, however little is known of the shapes") {
  std::mt19937 random(5);
  for (int trial = 0; trial < 400; ++trial) {
    Fresh fresh;
    std::map<char, tf::Dim> sizes;
    for (const char label : std::string("abcdeXY")) sizes[label] = random() % 40 == 0 ? 0 : 1 + tf::Dim(random() % 3);
    // The reference spells the axes of an ellipsis with capitals.
    const std::string capitals = "XY";
    const bool has_ellipses = trial % 3 == 0;
    std::size_t widest = 0;
    std::string equation, used;
    std::vector<std::string> terms;
    std::vector<Doubles> values;
    Inputs operands;
    for (std::size_t count = 1 + random() % 4; terms.size() < count;) {
      std::string term;
      for (std::size_t rank = random() % 5; term.size() < rank;) term += static_cast<char>('a' + random() % 5);
      used += term;
      std::string written = term;
      if (has_ellipses && random() % 3 != 0) {
        const std::size_t place = random() % (term.size() + 1), width = random() % 3;
        widest = std::max(widest, width);
        written.insert(place, "...");
        term.insert(place, capitals.substr(2 - width));
      }
      equation += (terms.empty() ? "" : ",") + written;
      Shape shape, partial;
      for (const char label : term) {
        shape.push_back(label < 'a' && random() % 3 == 0 ? 1 : sizes[label]);
        partial.push_back(random() % 3 == 0 ? None : shape[-1]);
      }
      terms.push_back(term);
      values.push_back(uniform(random, shape));
      operands.push_back(tf::placeholder<double>(random() % 5 == 0 ? Shape::unknown() : partial));
    }
    tf::Feeds feeds;
    for (std::size_t i = 0; i < values.size(); ++i) feeds.emplace_back(operands[i], values[i]);
    std::string output;
    for (const char label : std::string("abcde")) {
      if (used.find(label) != std::string::npos && random() % 2 == 0) output += label;
    }
    std::shuffle(output.begin(), output.end(), random);
    const std::size_t place = random() % (output.size() + 1);
    equation += "->" + std::string(output).insert(place, has_ellipses ? "..." : "");
    INFO(equation);
    const Doubles want = einsum_by_loops(terms, values, output.insert(place, capitals.substr(2 - widest)));
    CHECK(near(fresh.session.run(tf::einsum(equation, operands), feeds), want, cancelling(1e-12)));
  }
}

TEST_CASE("einsum has derivatives of every order") {
  check_derivatives([](const Inputs& v) { return tf::einsum("...iij,...kj,k->j...i", v[0], v[1], v[2]); },
                    {{{2, 2, 2, 3}, {2, 1, 2, 3}, {2}}});
  check_derivatives([](const Inputs& v) { return tf::einsum("bij,ki->bkj", v[0], v[1]); }, {{{2, 3, 4}, {2, 3}}});
}

TEST_CASE_METHOD(Fresh, "einsum transposes nothing that matmul can read, and multiplies the small factors first") {
  const auto kernels = [&](const char* equation, const std::vector<Shape>& shapes) {
    Inputs operands;
    tf::Feeds feeds;
    for (const Shape& shape : shapes) {
      operands.push_back(tf::placeholder<double>(shape));
      feeds.emplace_back(operands.back(), xt::zeros<double>(std::vector<std::size_t>(shape.begin(), shape.end())));
    }
    std::string found;
    for (const tf::PlannedKernel& kernel : session.explain(tf::einsum(equation, operands), feeds).kernels)
      found += kernel.types.back() + kernel.outputs[0].to_string();
    return found;
  };
  CHECK(kernels("ji,kj->ik", {{3, 2}, {4, 3}}) == "MatMul(2, 4)");
  CHECK(kernels("ij,jk->ki", {{2, 3}, {3, 4}}) == "MatMul(4, 2)");
  CHECK(kernels("bhqd,bhkd->bhqk", {{2, 3, 4, 5}, {2, 3, 6, 5}}) == "MatMul(2, 3, 4, 6)");
  CHECK(kernels("bthd,hdm->btm", {{2, 3, 4, 5}, {4, 5, 6}}) == "MatMul(6, 6)");
  CHECK(kernels("bchw,kc->bkhw", {{2, 3, 4, 5}, {6, 3}}) == "MatMul(2, 6, 20)");
  CHECK(kernels("bhqd,hdk->bhqk", {{2, 3, 8, 5}, {3, 5, 6}}) == "MatMul(2, 3, 8, 6)");
  CHECK(kernels("ij,jk,k->i", {{20, 30}, {30, 40}, {40}}) == "MatMul(30, 1)MatMul(20, 1)");
}

TEST_CASE_METHOD(Fresh, "einsum and tensordot know their shapes, and explain what they refuse") {
  const auto x = tf::placeholder<double, None, 2, 3>("x");
  const auto y = tf::placeholder<double, 5, None, None>("y");
  const auto matrix = tf::constant(Doubles{{1, 2}, {3, 4}});
  CHECK(tf::einsum("bij,bjk", x, y).shape() == Shape{2, None});
  CHECK(tf::einsum("bij, bjk -> bi", x, y).shape() == Shape{5, 2});
  CHECK(tf::einsum("...j->j...", Inputs{x}, "moved").name() == "moved:0");
  CHECK(tf::tensordot(x, y, {{1, -1}, {2, 1}}).shape() == Shape{None, 5});
  CHECK(tf::tensordot(matrix, x, 0).shape() == Shape{2, 2, None, 2, 3});
  CHECK(near(session.run(tf::tensordot(matrix, matrix + 0, {0, 0})), {{10, 14}, {14, 20}}));
  CHECK(near(session.run(tf::einsum("bA", matrix * 2)), {{2, 6}, {4, 8}}));

  CHECK_FAILS(InvalidArgumentError, "einsum.cpp", tf::einsum("ij,jk", matrix));
  CHECK_FAILS(InvalidArgumentError, "shape (2, 2) has 3 labels", tf::einsum("ijk", matrix));
  CHECK_FAILS(InvalidArgumentError, "label 'j' has sizes 2 and 3", tf::einsum("ij,bkj", matrix, x));
  CHECK_FAILS(InvalidArgumentError, "label 'k' of the output is in no operand", tf::einsum("ij->k", matrix));
  CHECK_FAILS(InvalidArgumentError, "repeats a label", tf::einsum("ij->ii", matrix));
  CHECK_FAILS(InvalidArgumentError, "but not '.'", tf::einsum("i..j", matrix));
  CHECK_FAILS(InvalidArgumentError, "only one ellipsis", tf::einsum("...i...", matrix));
  CHECK_FAILS(InvalidArgumentError, "lacks the operands' ellipsis", tf::einsum("...i->i", matrix));
  CHECK_FAILS(InvalidArgumentError, "differ in size", tf::tensordot(x, matrix, 1));
  CHECK_FAILS(InvalidArgumentError, "cannot pair 2 axes with 1", tf::tensordot(x, y, {{0, 1}, {0}}));
  CHECK_FAILS(InvalidArgumentError, "ranks must be known", tf::tensordot(tf::placeholder<double>("any"), matrix, 1));
  // Merged into one axis, these sizes would agree.
  const tf::Feeds crossed{{x, xt::zeros<double>({1, 2, 3})}, {y, xt::zeros<double>({5, 3, 2})}};
  CHECK_FAILS(InvalidArgumentError, "label 'i' has sizes 2 and 3", session.run(tf::einsum("aij,bij", x, y), crossed));
}

}  // namespace test
