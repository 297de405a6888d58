#include "core/features/dictionary_arrays.h"

#include <utility>

#include "core/base/pages.h"

namespace orrery {
namespace {

std::string LayerName(size_t layer) {
  return fmt::format("network_layer_{}", layer);
}

void LoadNetwork(ArrayReader& reader, Index window_size,
                 Dictionary& dictionary) {
  dictionary.periodic = reader.ReadCount("periodic", 0, 1) == 1;
  std::vector<Matrix>& parameters = dictionary.network.parameters;
  const Index outputs = dictionary.features.size;
  Index width = dictionary.CountNetworkInputs(window_size);
  for (bool last = false; !last;) {
    last = !reader.Has(LayerName(parameters.size() + 1));
    parameters.push_back(reader.Read(LayerName(parameters.size()),
                                     {width, last ? outputs : kAnyLength}));
    width = parameters.back().cols();
  }
  parameters.push_back(reader.Read("network_bias", {outputs}));
  parameters.push_back(reader.Read("network_head", {outputs, outputs}));
}

}  // namespace

// The offset is the last row.
Array AffineArray(const Affine& map) {
  std::vector<double> values =
      LargeVector<double>(map.matrix.size() + map.offset.size());
  values.assign(map.matrix.data(), map.matrix.data() + map.matrix.size());
  values.insert(values.end(), map.offset.begin(), map.offset.end());
  return {{map.matrix.rows() + 1, map.matrix.cols()}, std::move(values)};
}

Affine ReadAffine(ArrayReader& reader, const std::string& name, Index inputs,
                  Index outputs) {
  const Matrix rows = reader.Read(name, {inputs + 1, outputs});
  return {rows.topRows(rows.rows() - 1), rows.bottomRows(1)};
}

void SaveDictionary(const Dictionary& dictionary, NamedArrays& arrays) {
  arrays["feature_kind"] =
      ToArray(std::vector{static_cast<Index>(dictionary.features.kind)});
  arrays["feature_size"] = ToArray(std::vector{dictionary.features.size});
  if (dictionary.centers.size() > 0) {
    arrays["centers"] = ToArray(dictionary.centers);
    arrays["gamma"] = ToArray(Vector{{dictionary.gamma}});
  }
  if (dictionary.features.kind != FeatureKind::kNeural) return;
  const Network<double>& network = dictionary.network;
  arrays["periodic"] = ToArray(std::vector<Index>{dictionary.periodic});
  for (size_t i = 0; i < network.layers(); ++i)
    arrays[LayerName(i)] = ToArray(network.parameters[i]);
  arrays["network_bias"] = ToArray(Vector(network.bias()));
  arrays["network_head"] = ToArray(network.head());
}

Dictionary LoadDictionary(ArrayReader& reader, Index window_size) {
  using enum FeatureKind;
  Dictionary dictionary;
  const auto kind = static_cast<FeatureKind>(
      reader.ReadCount("feature_kind", 0, static_cast<Index>(kNeural)));
  dictionary.features = {
      kind, reader.ReadCount("feature_size",
                             kind == kIdentity || kind == kKernel ? 0 : 1,
                             kMostFeatures)};
  if (kind == kRbf || kind == kKernel || kind == kNystroem) {
    dictionary.centers = reader.Read("centers", {kAnyLength, window_size});
    dictionary.gamma = reader.ReadPositive("gamma");
  }
  if (kind == kNeural) LoadNetwork(reader, window_size, dictionary);
  return dictionary;
}

}  // namespace orrery
