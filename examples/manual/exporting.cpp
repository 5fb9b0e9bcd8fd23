#include <weft/model.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "exporting: ONNX") {
  const auto image = tf::placeholder<float, None, 8, 8, 1>();
  const auto logits = tf::layers::dense(tf::layers::flatten(tf::layers::conv2d(image, 2, 3)), 3);
  initialize();
  // [onnx]
  tf::export_onnx(session, "model.onnx", {{"image", image}}, {{"logits", logits}});
  // [onnx]

  const Floats batch = xt::ones<float>({2, 8, 8, 1});
  const tf::Model model = tf::import_model("model.onnx");
  CHECK(near(session.run(model.output<float>("logits"), {{model.input<float>("image"), batch}}),
             session.run(logits, {{image, batch}}), cancelling()));
}

}  // namespace test
