// Trains a 784-256-128-10 perceptron with Adam, as weft_mlp.cpp does.
#include <torch/torch.h>

#include <cstdio>

int main() {
  namespace nn = torch::nn;
  nn::Sequential model(nn::Linear(784, 256), nn::ReLU(), nn::Linear(256, 128), nn::ReLU(), nn::Linear(128, 10));
  torch::optim::Adam optimizer(model->parameters(), 1e-3);

  const auto images = torch::full({128, 784}, 0.5f);
  const auto labels = torch::full({128}, 3, torch::kInt64);
  for (int step = 0; step < 10; ++step) {
    optimizer.zero_grad();
    const auto loss = nn::functional::cross_entropy(model->forward(images), labels);
    loss.backward();
    optimizer.step();
    std::printf("%f\n", loss.item<float>());
  }
}
