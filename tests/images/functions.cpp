#include <weft/image.hpp>

#include <set>

#include "support/derivatives.hpp"

namespace test::image_functions {

namespace image = tf::image;
using Bytes = xt::xarray<std::uint8_t>;
using enum image::ResizeMethod;

template <class T> xt::xarray<T> shaped(xt::xarray<T> values, const std::vector<std::size_t>& shape) {
  values.reshape(shape);
  return values;
}
template <class T> Doubles flat(const xt::xarray<T>& values) { return shaped(Doubles(values), {values.size()}); }

/// A grey image whose pixels count up from 1.
Floats counted(std::size_t height, std::size_t width) {
  return shaped<float>(xt::arange<float>(1, static_cast<float>(height * width + 1)), {height, width, 1});
}

const Bytes four_pixels{{{10, 200, 90}, {250, 40, 0}}, {{128, 128, 128}, {60, 70, 255}}};

TEST_CASE("resize gives the values of TensorFlow 2.19") {
  Floats picture = counted(4, 6);
  for (int i = 0; i < 24; ++i) {
    const int y = i / 6, x = i % 6;
    picture.flat(i) = static_cast<float>((7 * y * y + 3 * x * x + 5 * x * y) % 17);
  }
  const auto resized = [&](const tf::Size2D& size, image::ResizeMethod method, bool antialias) {
    return flat(image::resize(picture, size, {.method = method, .antialias = antialias}));
  };
  CHECK(near(resized({2, 3}, bicubic, true), {6.797798, 11.562614, 8.396451, 10.700524, 7.919374, 6.100315}));
  CHECK(near(resized({1, 7}, bicubic, true), {7.645228, 9.380159, 9.405330, 9.547435, 9.879449, 8.380909, 4.725986}));
  CHECK(near(resized({2, 3}, bicubic, false), {5.730104, 13.080883, 8.034602, 11.034603, 6.367648, 5.906575}));
  CHECK(near(resized({2, 3}, bilinear, true), {7.346940, 10.821429, 8.448980, 10.224492, 8.214287, 6.428572}));
  CHECK(near(resized({2, 3}, bilinear, false), {6.25, 12.25, 8.25, 10.75, 7, 6}));
  CHECK(near(resized({2, 3}, nearest, false), {15, 15, 5, 13, 16, 9}));

  picture.flat(7) = static_cast<float>(nan);
  CHECK(near(resized({4, 6}, bicubic, true), flat(picture), 0));
  CHECK_FAILS(InvalidArgumentError, "must be positive", resized({0, 2}, bilinear, false));
  CHECK_FAILS(InvalidArgumentError, "has shape (2, 2)", image::resize(Floats{{1, 2}, {3, 4}}, 2));
}

TEST_CASE("shades change as in TensorFlow 2.19") {
  CHECK(
      near(flat(image::adjust_brightness(four_pixels, 0.1)), {35, 225, 115, 255, 65, 25, 153, 153, 153, 85, 95, 255}));
  CHECK(near(flat(image::adjust_contrast(four_pixels, 1.5)), {0, 245, 76, 255, 5, 0, 136, 137, 133, 34, 50, 255}));
  CHECK(near(flat(image::adjust_saturation(four_pixels, 0.5)),
             {105, 200, 145, 250, 145, 125, 128, 128, 128, 157, 162, 255}));
  CHECK(near(image::psnr(four_pixels, image::flip_up_down(four_pixels), 255), 5.028225));
  CHECK(near(image::psnr(four_pixels, four_pixels, 255), inf));
  CHECK(near(flat(image::inception_preprocessing(four_pixels, {1, 3})),
             {-0.921569, 0.568628, -0.294118, 0.333333, -0.267974, -0.764706, 0.960784, -0.686275, -1}));

  const Bytes all = xt::arange<int>(256);
  CHECK(image::convert_image_dtype<std::uint8_t>(image::convert_image_dtype<float>(all)) == all);
  CHECK(image::convert_image_dtype<std::uint8_t>(image::convert_image_dtype<std::uint16_t>(all)) == all);
  CHECK(image::convert_image_dtype<std::uint8_t>(Doubles{-0.5, 0.5, 1.5, nan}) == Bytes{0, 127, 255, 0});
  CHECK_FAILS(InvalidArgumentError, "3 channels", image::adjust_saturation(counted(2, 2), 1));
  CHECK_FAILS(InvalidArgumentError, "must be equal", image::psnr(counted(2, 3), counted(3, 2), 1));
}

TEST_CASE("images are flipped, cropped and padded") {
  const Floats x = counted(2, 3);
  CHECK(flat(image::flip_left_right(x)) == Doubles{3, 2, 1, 6, 5, 4});
  CHECK(flat(image::flip_up_down(x)) == Doubles{4, 5, 6, 1, 2, 3});
  CHECK(flat(image::crop_to_bounding_box(x, 1, 1, 1, 2)) == Doubles{5, 6});
  CHECK(flat(image::central_crop(counted(4, 5), 0.5)) == Doubles{7, 8, 9, 12, 13, 14});
  CHECK(flat(image::pad_to_bounding_box(x, 1, 0, 3, 4)) == Doubles{0, 0, 0, 0, 1, 2, 3, 0, 4, 5, 6, 0});
  CHECK(flat(image::resize_with_crop_or_pad(x, 5, 1)) == Doubles{0, 2, 5, 0, 0});
  CHECK_FAILS(InvalidArgumentError, "does not fit", image::crop_to_bounding_box(x, 1, 1, 2, 2));
  CHECK_FAILS(InvalidArgumentError, "do not fit", image::pad_to_bounding_box(x, 0, 2, 2, 4));
  CHECK_FAILS(InvalidArgumentError, "central fraction", image::central_crop(x, 0));
}

TEST_CASE("VGG's preprocessing is a resize of the shorter side, a central crop and a shift") {
  std::mt19937 random(2);
  const Floats photo = uniform<float>(random, {8, 12, 3}, 0, 255);
  const Floats crop = image::crop_to_bounding_box(image::resize_bilinear(photo, {256, 384}), 123, 181, 10, 21);
  CHECK(near(image::vgg_preprocessing(photo, {10, 21}), crop - Floats{123.68F, 116.78F, 103.94F}));
  CHECK_FAILS(InvalidArgumentError, "cannot crop 300", image::vgg_preprocessing(photo, 300));
  CHECK_FAILS(InvalidArgumentError, "(None, None, 3)", image::vgg_preprocessing(counted(2, 2), 4));
}

TEST_CASE_METHOD(Fresh, "image ops are equal if their attributes are, and those with chance or files never") {
  const auto op_of = [](const tf::AnyTensor& tensor) { return tf::detail::edge_of(tensor)->node->op; };
  auto x = tf::constant(counted(4, 6));
  const auto resized = op_of(image::resize(x, {2, 3}));
  CHECK(resized->equals(*op_of(image::resize(x, {2, 3}))));
  CHECK(resized->hash() == op_of(image::resize(x, {2, 3}))->hash());
  CHECK_FALSE(resized->equals(*op_of(image::resize(x, {2, 4}))));
  CHECK_FALSE(resized->equals(*op_of(image::resize(x, {2, 3}, {.method = bicubic}))));
  CHECK_FALSE(resized->equals(*op_of(image::resize(x, {2, 3}, {.antialias = true}))));
  const auto padded = op_of(image::pad_to_bounding_box(x, 1, 2, 8, 8));
  CHECK(padded->equals(*op_of(image::pad_to_bounding_box(x, 1, 2, 8, 8))));
  CHECK_FALSE(padded->equals(*op_of(image::pad_to_bounding_box(x, 2, 2, 8, 8))));

  auto path = tf::placeholder<std::string>("path");
  CHECK_FALSE(op_of(tf::io::read_file(path))->equals(*op_of(tf::io::read_file(path))));
  CHECK_FALSE(op_of(image::decode_png(path))->equals(*op_of(image::decode_png(path, {.limits = {.pixels = 9}}))));
  tf::set_random_seed(1);
  auto gap = image::random_brightness(x, 0.5) - image::random_brightness(x, 0.5);
  CHECK(session.run(gap)(0, 0, 0) != 0);
}

TEST_CASE_METHOD(Fresh, "a tensor of any size gives what its array gives") {
  auto images = tf::placeholder<float>("images");
  std::mt19937 random(3);
  const auto check = [&](const auto& function) {
    const tf::Tensor<float> result = function(images);
    for (const Shape& shape : {Shape{2, 5, 7, 3}, Shape{1, 9, 4, 3}, Shape{0, 6, 6, 3}}) {
      const Floats values = uniform<float>(random, shape, 0, 1);
      CHECK(near(session.run(result, {{images, values}}), function(values), cancelling()));
    }
  };
  check([](const auto& x) { return image::resize(x, {3, 8}, {.method = bicubic, .antialias = true}); });
  check([](const auto& x) { return image::resize_bilinear(x, {3, 8}, {.align_corners = true}); });
  check([](const auto& x) { return image::resize_nearest_neighbor(x, {3, 8}); });
  check([](const auto& x) { return image::per_image_standardization(x); });
  check([](const auto& x) { return image::central_crop(image::flip_left_right(x), 0.5); });
  check([](const auto& x) { return image::pad_to_bounding_box(image::resize_with_crop_or_pad(x, 6, 6), 1, 2, 8, 8); });
  check([](const auto& x) { return image::psnr(x, image::adjust_contrast(image::adjust_saturation(x, 2), 0.5), 1); });

  auto photo = tf::placeholder<std::uint8_t>(Shape{None, None, 3});
  auto input = image::inception_preprocessing(image::adjust_brightness(photo, tf::constant(0.1F)), {4, 5});
  CHECK(input.shape() == Shape{4, 5, 3});
  CHECK(session.run(input, {{photo, four_pixels}}) ==
        image::inception_preprocessing(image::adjust_brightness(four_pixels, 0.1), {4, 5}));
  CHECK_FAILS(InvalidArgumentError, "does not fit",
              session.run(image::crop_to_bounding_box(photo, 0, 0, 3, 1), {{photo, four_pixels}}));
  CHECK_FAILS(UnimplementedError, "no gradient for input 0",
              tf::gradients(tf::reduce_sum(image::adjust_saturation(images, 2)), images));
}

TEST_CASE("image ops have derivatives of every order") {
  const Domain one{{{1, 3, 4, 2}}};
  check_derivatives([](const Inputs& x) { return image::resize(x[0], {5, 2}, {.method = bicubic, .antialias = true}); },
                    one);
  check_derivatives([](const Inputs& x) { return image::resize(x[0], {1, 6}, {.method = nearest}); }, one);
  check_derivatives([](const Inputs& x) { return image::resize_with_crop_or_pad(image::flip_up_down(x[0]), 5, 2); },
                    one);
  check_derivatives(
      [](const Inputs& x) {
        return image::adjust_contrast(image::adjust_brightness(image::convert_image_dtype<double>(x[0]), 0.5), 1.5);
      },
      one);
  check_derivatives([](const Inputs& x) { return image::psnr(x[0], x[1], 2); }, {{{2, 2, 2, 1}, {2, 2, 2, 1}}});
}

TEST_CASE("random functions on arrays cover their range, and repeat with their generator") {
  std::mt19937 generator(4);
  const image::RandomOptions options{.generator = &generator};
  const Floats x = counted(3, 3);
  std::set<float> corners, flipped, brightness, contrast;
  for (int i = 0; i < 100; ++i) {
    corners.insert(image::random_crop(x, {2, 2, 1}, options).flat(0));
    flipped.insert(image::random_flip_up_down(image::random_flip_left_right(x, options), options).flat(0));
    brightness.insert(image::random_brightness(x, 0.5, options).flat(0));
    contrast.insert(image::random_contrast(x, 0, 1, options).flat(0));
  }
  CHECK(corners == std::set<float>{1, 2, 4, 5});
  CHECK(flipped == std::set<float>{1, 3, 7, 9});
  CHECK(near(Doubles{*brightness.begin(), *brightness.rbegin(), *contrast.begin(), *contrast.rbegin()},
             {0.5, 1.5, 1, 5}, 0.05));

  const Floats photo = uniform<float>(generator, {9, 14, 3}, 0, 1);
  const auto distorted = [&](std::mt19937& from) {
    const image::PreprocessingOptions training{.is_training = true, .generator = &from};
    const Floats inception = image::inception_preprocessing(photo, 6, training);
    return std::pair{inception, image::vgg_preprocessing(photo, 6, training)};
  };
  std::mt19937 copy = generator;
  const auto first = distorted(generator), second = distorted(generator);
  CHECK((first == distorted(copy) && first.first != second.first && first.second != second.second));
  CHECK(std::ranges::all_of(first.first.storage(), [](float shade) { return std::abs(shade) <= 1; }));
  CHECK_FAILS(InvalidArgumentError, "pass a generator", image::random_flip_left_right(x, {.seed = 1}));
  CHECK_FAILS(InvalidArgumentError, "cannot crop", image::random_crop(x, {4, 1, 1}));
}

TEST_CASE_METHOD(Fresh, "a random op flips each image of a batch alone, repeats with its seed, and passes gradients") {
  const tf::Tensor<float> batch = tf::constant(shaped(counted(32, 2), {32, 1, 2, 1}));
  auto flipped = image::random_flip_left_right(batch, {.seed = 5});
  auto [values, slopes] = session.run(std::tuple{flipped, std::get<0>(tf::gradients(tf::nn::l2_loss(flipped), batch))});
  int count = 0;
  for (std::size_t n = 0; n < 32; ++n) count += values.flat(2 * n) > values.flat(2 * n + 1) ? 1 : 0;
  CHECK((count > 4 && count < 28));
  CHECK(slopes == session.run(batch));
  CHECK(session.run(flipped) != values);
  CHECK(tf::Session(graph).run(flipped) == values);
}

TEST_CASE_METHOD(Fresh, "resizing and converting keeps a constant image constant, and white white") {
  const auto is_all = [](const auto& pixels, auto value) {
    return std::ranges::count(pixels.storage(), value) == std::ssize(pixels);
  };
  std::mt19937 random(3);
  for (const float shade : {255.0F, 0.7F}) {
    const Floats flat = xt::ones<float>({1, 30, 23, 3}) * shade;
    const tf::Size2D size{static_cast<tf::Dim>(5 + random() % 60), 47};
    CHECK(is_all(session.run(tf::image::resize_bilinear(tf::constant(flat), size)), shade));
    for (const auto method : {tf::image::ResizeMethod::bilinear, tf::image::ResizeMethod::bicubic}) {
      for (const bool antialias : {false, true})
        CHECK(is_all(tf::image::resize(flat, size, {.method = method, .antialias = antialias}), shade));
    }
  }
  const auto from = [&]<class From>(From white) {
    const xt::xarray<From> pixel{{{white, white, white}}};
    CHECK(is_all(tf::image::convert_image_dtype<std::uint8_t>(pixel), 255));
    CHECK(is_all(tf::image::convert_image_dtype<std::uint16_t>(pixel), 65535));
    CHECK(is_all(tf::image::convert_image_dtype<int>(pixel), 2147483647));
    CHECK(is_all(tf::image::convert_image_dtype<float>(pixel), 1));
  };
  from(std::uint8_t{255});
  from(std::uint16_t{65535});
  from(2147483647);
  from(1.0F);
}

}  // namespace test::image_functions
