// A model as named arrays, and back.

#include "core/driven/model.h"
#include "core/driven/options.h"
#include "core/features/dictionary_arrays.h"

namespace orrery::driven {
namespace {

// An average of maps has the latent coordinates of them all.
constexpr Index kMostMoving = 1 << 14;
constexpr Index kMostSpan = 1024;

void SaveMap(const StepMap& map, NamedArrays& arrays) {
  for (const auto& [name, count] : {std::pair("map_size", map.size),
                                    {"map_delays", map.delays},
                                    {"map_input_rows", map.span},
                                    {"map_substeps", map.substeps}}) {
    arrays[name] = ToArray(std::vector{count});
  }
  std::vector<Index> products;
  for (const auto& [parent, position] : map.products)
    products.insert(products.end(), {parent, position});
  arrays["map_products"] = {{std::ssize(map.products), 2}, std::move(products)};
  arrays["map_coefficients"] = ToArray(map.coefficients);
  if (map.layer.size() > 0) arrays["map_layer"] = ToArray(map.layer);
  if (map.centroids.size() > 0)
    arrays["map_centroids"] = ToArray(map.centroids);
  if (map.filter.prior.size() == 0) return;
  arrays["start_mean"] = ToArray(map.filter.mean);
  arrays["start_covariance"] = ToArray(map.filter.prior);
  arrays["start_process"] = ToArray(map.filter.process);
  arrays["start_noise"] = ToArray(Vector{{map.filter.noise}});
}

absl::StatusOr<Frame> LoadFrame(const NamedArrays& arrays) {
  ArrayReader reader(arrays);
  Frame frame;
  frame.extent = {reader.Read("mean", {kAnyLength}),
                  reader.ReadPositive("spread")};
  const Index size = frame.extent.mean.size();
  frame.basis = reader.Read("basis", {kAnyLength, size});
  if (reader.Has("lift_window")) {
    Lift& lift = frame.lift.emplace();
    lift.window = ReadAffine(reader, "lift_window", size, kAnyLength);
    const Index window = lift.window.offset.size();
    lift.dictionary = LoadDictionary(reader, window);
    lift.reduce = ReadAffine(reader, "lift_reduction",
                             frame.basis.rows() + lift.dictionary.Count(window),
                             kAnyLength);
  }
  RETURN_IF_ERROR(reader.status());
  if (!(frame.basis.rowwise().squaredNorm().array() > 0).all())
    return InvalidArgument("the array 'basis' must have no row of zeros");
  ASSIGN_OR_RETURN(frame.drivers, Drivers::Load(arrays));
  return frame;
}

absl::StatusOr<StepMap> LoadMap(const NamedArrays& arrays, const Frame& frame) {
  ArrayReader reader(arrays);
  StepMap map;
  map.observed = frame.size();
  map.inputs = std::ssize(frame.drivers.inputs);
  map.parameters = 2 * std::ssize(frame.drivers.parameters);
  map.size = reader.ReadCount("map_size", map.observed, kMostMoving);
  map.substeps = reader.ReadCount("map_substeps", 0, 64);
  map.delays = reader.ReadCount(
      "map_delays", 1,
      map.substeps > 0 || map.size > map.observed ? 1 : kMostMoving / map.size);
  map.span = reader.ReadCount("map_input_rows", 1, kMostSpan);
  const MatrixOf<Index> products =
      reader.Read<Index>("map_products", {kAnyLength, 2});
  RETURN_IF_ERROR(reader.status());
  for (Index k = 0; k < products.rows(); ++k) {
    map.products.push_back({products(k, 0), products(k, 1)});
    if (products.row(k).minCoeff() >= 0 && products(k, 0) <= k &&
        products(k, 1) < map.width()) {
      continue;
    }
    return InvalidArgument(
        "row {} of the array 'map_products' must name an earlier term and a "
        "value of the state",
        k);
  }
  if (reader.Has("map_layer"))
    map.layer = reader.Read("map_layer", {kAnyLength, kAnyLength});
  if (map.layer.cols() > 1 + products.rows())
    return InvalidArgument("the array 'map_layer' has more columns than terms");
  if (reader.Has("map_centroids"))
    map.centroids = reader.Read("map_centroids", {kAnyLength, map.observed});
  map.coefficients = reader.Read(
      "map_coefficients",
      {std::max<Index>(1, map.centroids.rows()) * map.size, map.terms()});
  if (reader.Has("start_covariance")) {
    map.filter = {reader.Read("start_mean", {map.moving()}),
                  reader.Read("start_covariance", {map.moving(), map.moving()}),
                  reader.Read("start_process", {map.size, map.size}),
                  reader.ReadPositive("start_noise")};
  }
  RETURN_IF_ERROR(reader.status());
  return map;
}

}  // namespace

NamedArrays ToArrays(const Model& model) {
  const Frame& frame = model.frame;
  NamedArrays arrays;
  arrays["mean"] = ToArray(frame.extent.mean);
  arrays["spread"] = ToArray(Vector{{frame.extent.spread}});
  arrays["basis"] = ToArray(frame.basis);
  arrays["map_linear"] = ToArray(std::vector<Index>{model.linear});
  if (frame.lift) {
    arrays["lift_window"] = AffineArray(frame.lift->window);
    SaveDictionary(frame.lift->dictionary, arrays);
    arrays["lift_reduction"] = AffineArray(frame.lift->reduce);
  }
  frame.drivers.Save(arrays);
  SaveMap(model.map, arrays);
  return arrays;
}

absl::StatusOr<Model> FromArrays(const NamedArrays& arrays) {
  Model model;
  ASSIGN_OR_RETURN(model.frame, LoadFrame(arrays));
  ASSIGN_OR_RETURN(model.map, LoadMap(arrays, model.frame));
  ArrayReader reader(arrays);
  model.linear = reader.ReadCount("map_linear", 0, 1) == 1;
  RETURN_IF_ERROR(reader.status());
  return model;
}

}  // namespace orrery::driven
