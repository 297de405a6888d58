#include "core/features/network.h"

#include <cmath>

#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"
#include "core/linalg/serial_product.h"

namespace orrery {
namespace {

// Multiplies `slopes` by the derivative of the leaky ReLU that gave `values`.
template <typename T>
void ThroughLeakyRelu(const MatrixOf<T>& values, MatrixOf<T>& slopes) {
  // Without a branch, which half of the units would mispredict: `step` is 1
  // where a value is positive and 0 elsewhere.
  const auto step = (values.array() * T(1e30)).max(T(0)).min(T(1));
  slopes.array() *= T(kLeak) + T(1 - kLeak) * step;
}

}  // namespace

Network<double> RandomNetwork(const std::vector<Index>& widths,
                              Random& random) {
  Network<double> network;
  const auto add = [&](Index rows, Index cols, Index inputs) {
    const double bound = 1 / std::sqrt(static_cast<double>(inputs));
    for (double& value :
         network.parameters.emplace_back(rows, cols).reshaped()) {
      value = bound * (2 * random.Uniform() - 1);
    }
  };
  for (size_t i = 1; i < widths.size(); ++i)
    add(widths[i - 1], widths[i], widths[i - 1]);
  add(1, widths.back(), widths[widths.size() - 2]);
  add(widths.back(), widths.back(), widths.back());
  return network;
}

template <typename T>
MatrixOf<T> Network<T>::Apply(const MatrixOf<T>& inputs) const {
  MatrixOf<T> outputs(inputs.rows(), bias().cols());
  const Blocks batches(inputs.rows(), 128);
  ParallelFor(batches.count(), [&](Index i) {
    const Range rows = batches[i];
    outputs.middleRows(rows.begin, rows.size()) = Backpropagation<T>().Forward(
        *this, inputs.middleRows(rows.begin, rows.size()));
  });
  return outputs;
}

template <typename T>
const MatrixOf<T>& Backpropagation<T>::Forward(const Network<T>& network,
                                               const MatrixOf<T>& inputs) {
  values_.resize(network.layers() + 1);
  values_[0] = inputs;
  for (size_t i = 0; i < network.layers(); ++i) {
    MatrixOf<T>& next = values_[i + 1];
    MultiplyInto(values_[i], network.parameters[i], Transposed::kNeither, next);
    if (i + 1 < network.layers()) next = next.cwiseMax(T(kLeak) * next);
  }
  MatrixOf<T>& outputs = values_.back();
  outputs.rowwise() += network.bias().row(0);
  lengths_ = outputs.rowwise().norm().cwiseMax(T(1e-12));
  outputs.array().colwise() /= lengths_.array();
  return outputs;
}

template <typename T>
void Backpropagation<T>::Backward(const Network<T>& network,
                                  const MatrixOf<T>& by_outputs,
                                  Network<T>& gradient) {
  const MatrixOf<T>& outputs = values_.back();
  const Eigen::Matrix<T, Eigen::Dynamic, 1> along =
      outputs.cwiseProduct(by_outputs).rowwise().sum();
  slopes_.resize(values_.size());
  slopes_.back() = by_outputs - along.asDiagonal() * outputs;
  slopes_.back().array().colwise() /= lengths_.array();
  gradient.parameters.resize(network.parameters.size());
  gradient.parameters[network.layers()] = slopes_.back().colwise().sum();
  for (size_t i = network.layers(); i-- > 0;) {
    MultiplyInto(values_[i], slopes_[i + 1], Transposed::kLeft,
                 gradient.parameters[i]);
    if (i == 0) break;
    MultiplyInto(slopes_[i + 1], network.parameters[i], Transposed::kRight,
                 slopes_[i]);
    ThroughLeakyRelu(values_[i], slopes_[i]);
  }
}

template <typename T>
double PairLoss<T>::Evaluate(const Network<T>& network,
                             const std::array<MatrixOf<T>, 2>& inputs) {
  std::array<Matrix, 2> outputs;
  ParallelFor(2, [&](Index i) {
    outputs[i] = passes_[i].Forward(network, inputs[i]).template cast<double>();
  });
  const Matrix head = network.head().template cast<double>();
  const LossGradient loss =
      EvaluateLoss(loss_, outputs[0], Times(outputs[1], head));
  const std::array<Matrix, 2> slopes = {loss.by_x,
                                        TimesTransposed(loss.by_y, head)};
  ParallelFor(2, [&](Index i) {
    passes_[i].Backward(network, slopes[i].template cast<T>(), gradients_[i]);
  });
  std::vector<MatrixOf<T>>& sums = gradients_[0].parameters;
  for (size_t i = 0; i + 1 < sums.size(); ++i)
    sums[i] += gradients_[1].parameters[i];
  sums.back() = TransposedTimes(outputs[1], loss.by_y).template cast<T>();
  return loss.value;
}

template struct Network<float>;
template struct Network<double>;
template class PairLoss<float>;
template class PairLoss<double>;

}  // namespace orrery
