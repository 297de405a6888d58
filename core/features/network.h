// A perceptron that learns a dictionary, as in VAMPnets (Mardt et al., 2018). T
// is float for training, and double for everything else.

#ifndef ORRERY_CORE_FEATURES_NETWORK_H_
#define ORRERY_CORE_FEATURES_NETWORK_H_

#include <array>
#include <vector>

#include "core/base/random.h"
#include "core/features/loss.h"

namespace orrery {

inline constexpr double kLeak = 0.01;

// Layers with leaky ReLU and no bias, then a linear one with a bias, whose
// outputs are scaled to unit length.
template <typename T>
struct Network {
  // The weights (inputs, outputs) of each layer, then the bias (1, p), then the
  // head (p, p), which in training the later state of a pair also passes.
  std::vector<MatrixOf<T>> parameters;

  size_t layers() const { return parameters.size() - 2; }
  const MatrixOf<T>& bias() const { return parameters[layers()]; }
  const MatrixOf<T>& head() const { return parameters.back(); }

  template <typename U>
  Network<U> Cast() const {
    Network<U> cast;
    for (const MatrixOf<T>& values : parameters) {
      cast.parameters.emplace_back(values.template cast<U>());
    }
    return cast;
  }

  // (rows, p), without the head.
  MatrixOf<T> Apply(const MatrixOf<T>& inputs) const;
};

// `widths` runs from the inputs to the outputs. Each value is uniform within
// ±1/√(its layer's inputs).
Network<double> RandomNetwork(const std::vector<Index>& widths, Random& random);

// A batch on its way through a network and back. It keeps its memory.
template <typename T>
class Backpropagation {
 public:
  const MatrixOf<T>& Forward(const Network<T>& network,
                             const MatrixOf<T>& inputs);
  // Given the loss's derivative by the outputs, sets those by the weights and
  // the bias in `gradient`, which has the network's shape.
  void Backward(const Network<T>& network, const MatrixOf<T>& by_outputs,
                Network<T>& gradient);

 private:
  std::vector<MatrixOf<T>> values_;  // The inputs, and those of every layer.
  std::vector<MatrixOf<T>> slopes_;  // The loss's derivatives by them.
  Eigen::Matrix<T, Eigen::Dynamic, 1> lengths_;
};

// The loss of a batch of pairs, and its gradient. The earlier and the later
// states go through the network side by side, on two threads.
template <typename T>
class PairLoss {
 public:
  explicit PairLoss(Loss loss) : loss_(loss) {}

  double Evaluate(const Network<T>& network,
                  const std::array<MatrixOf<T>, 2>& inputs);
  // Of the last evaluation.
  const Network<T>& gradient() const { return gradients_[0]; }

 private:
  Loss loss_;
  std::array<Backpropagation<T>, 2> passes_;
  std::array<Network<T>, 2> gradients_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_FEATURES_NETWORK_H_
