// A model as named arrays, and back.

#include <utility>

#include "core/data/array_reader.h"
#include "core/features/dictionary_arrays.h"
#include "core/koopman/model.h"

namespace orrery::koopman {
namespace {

Embedding LoadEmbedding(ArrayReader& reader, Index state_size) {
  Embedding embedding;
  Index n = state_size;
  if (reader.Has("pod_basis")) {
    embedding.basis = std::make_shared<const Matrix>(
        reader.Read("pod_basis", {kAnyLength, state_size}));
    n = embedding.basis->rows();
  }
  embedding.origin = reader.Read("origin", {n});
  embedding.scale = reader.Read("scale", {n});
  embedding.delays = {
      reader.ReadCount("delays", 1, kMostFeatures / std::max<Index>(n, 1)),
      reader.ReadCount("delay_spacing", 1, kMostLag)};
  return embedding;
}

}  // namespace

Array ToComplexArray(const ComplexMatrix& matrix) {
  return {{matrix.rows(), matrix.cols()},
          std::vector(matrix.data(), matrix.data() + matrix.size())};
}

NamedArrays ToArrays(Model model) {
  Embedding& embedding = model.embedding;
  NamedArrays arrays;
  arrays["lag"] = ToArray(std::vector{model.lag});
  arrays["mean"] = ToArray(model.extent.mean);
  arrays["spread"] = ToArray(Vector{{model.extent.spread}});
  // The wide ones are freed as they are copied.
  if (embedding.basis)
    arrays["pod_basis"] = ToArray(*std::exchange(embedding.basis, nullptr));
  arrays["origin"] = ToArray(embedding.origin);
  arrays["scale"] = ToArray(embedding.scale);
  arrays["delays"] = ToArray(std::vector{embedding.delays.count});
  arrays["delay_spacing"] = ToArray(std::vector{embedding.delays.spacing});
  SaveDictionary(model.dictionary, arrays);
  arrays["encoder"] = ToArray(model.encoder);
  if (model.responses.size() > 0)
    arrays["responses"] = ToArray(model.responses);
  if (model.columns)
    arrays["column_coefficients"] = ToArray(model.columns->coefficients);
  arrays["transition"] = AffineArray(model.step);
  arrays["readout"] = AffineArray(std::exchange(model.readout, {}));
  if (model.observable)
    arrays["observable_readout"] = AffineArray(*model.observable);
  arrays["decoder"] = AffineArray(std::exchange(model.decoder, {}));
  arrays["eigenvalues"] = {{std::ssize(model.eigenvalues)}, model.eigenvalues};
  arrays["right_eigenvectors"] = ToComplexArray(model.right);
  arrays["left_eigenvectors"] = ToComplexArray(model.left);
  return arrays;
}

absl::StatusOr<Model> FromArrays(const NamedArrays& arrays) {
  ArrayReader reader(arrays);
  Model model;
  model.lag = reader.ReadCount("lag", 1, kMostLag);
  model.extent = {reader.Read("mean", {kAnyLength}),
                  reader.ReadPositive("spread")};
  const Index size = model.state_size();
  model.embedding = LoadEmbedding(reader, size);
  const Index window_size = model.embedding.window_size();
  model.dictionary = LoadDictionary(reader, window_size);
  model.encoder =
      reader.Read("encoder", {model.dictionary.Count(window_size), kAnyLength});
  const Index rank = model.rank();
  model.step = ReadAffine(reader, "transition", rank, rank);
  model.readout = ReadAffine(reader, "readout", rank, size);
  if (reader.Has("observable_readout")) {
    model.observable =
        ReadAffine(reader, "observable_readout", rank, kAnyLength);
  }
  model.decoder = ReadAffine(reader, "decoder", rank, size);
  const ComplexMatrix values =
      reader.Read<Complex>("eigenvalues", {kAnyLength});
  if (reader.status().ok() && values.size() != rank &&
      values.size() != rank / 2)
    return InvalidArgument(
        "the array 'eigenvalues' must have {} values, or half as many", rank);
  model.eigenvalues.assign(values.data(), values.data() + values.size());
  model.right =
      reader.Read<Complex>("right_eigenvectors", {rank + 1, values.size()});
  model.left =
      reader.Read<Complex>("left_eigenvectors", {rank + 1, values.size()});
  if (reader.Has("responses"))
    model.responses = reader.Read("responses", {kAnyLength, rank});
  RETURN_IF_ERROR(reader.status());
  if (model.responses.size() > 0 &&
      (model.responses.rows() < window_size || model.lag > 1))
    return InvalidArgument(
        "the array 'responses' must have at least {} rows, at a lag of 1",
        window_size);
  ASSIGN_OR_RETURN(
      auto columns,
      Autoregression::Load(arrays, "column_coefficients", model.extent));
  if (columns && (model.lag > 1 || model.observable))
    return InvalidArgument(
        "the array 'column_coefficients' goes with no lag or observable");
  if (columns)
    model.columns = std::make_shared<Autoregression>(*std::move(columns));
  return model;
}

}  // namespace orrery::koopman
