#include <utility>

#include "core/atlas/dynamics/galerkin.h"
#include "core/base/status.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"
#include "server/families/messages.h"
#include "server/service/models.h"
#include "server/service/verbs.h"
#include "server/store/names.h"

namespace orrery {
namespace {

absl::StatusOr<NamedArrays> ReceiveArrays(const Feed<v1::ModelPart>& feed,
                                          int64_t declared,
                                          const Limits& limits) {
  if (declared > limits.import_bytes) {
    return InvalidArgument(
        "the model has {} bytes, but the limit is {} (--max-import-bytes)",
        declared, limits.import_bytes);
  }
  NamedArrays arrays;
  TensorJoiner joiner(
      [&](const std::string& name, const v1::Tensor& tensor) -> absl::Status {
        RETURN_IF_ERROR(CheckName("array name", name));
        if (arrays.contains(name)) {
          return InvalidArgument("the array '{}' comes twice", name);
        }
        if (std::ssize(arrays) == limits.import_arrays) {
          return InvalidArgument(
              "a model may have at most {} arrays (--max-import-arrays)",
              limits.import_arrays);
        }
        ASSIGN_OR_RETURN(arrays[name], FromProto(tensor));
        return absl::OkStatus();
      });
  int64_t received = 0;
  for (v1::ModelPart part; feed(part);) {
    received += std::ssize(part.array().tensor().data());
    if (received > declared) break;
    RETURN_IF_ERROR(joiner.Add(std::move(*part.mutable_array())));
  }
  // A stream that broke between two arrays could pass for a simpler model.
  if (received != declared) {
    return InvalidArgument(
        "the model declares {} bytes of arrays, but {}{} arrived", declared,
        received > declared ? "at least " : "", received);
  }
  RETURN_IF_ERROR(joiner.Finish());
  return arrays;
}

absl::StatusOr<v1::Model> ReceiveMetadata(const Feed<v1::ModelPart>& feed) {
  v1::ModelPart first;
  if (feed(first) && first.has_model()) return first.model();
  return InvalidArgument("an import's first message must be the model");
}

// Stores only what loads as a model.
absl::StatusOr<v1::Model> AddChecked(ModelStore& store,
                                     const Families& families,
                                     v1::Model metadata,
                                     const NamedArrays& arrays) {
  ASSIGN_OR_RETURN(const ServedModel served,
                   ServeModel(families, metadata, arrays));
  RETURN_IF_ERROR(
      report::FromArrays(arrays, served.model.transform().Apply(served.layout))
          .status());
  metadata.set_state_size(served.signature().state_size());
  metadata.mutable_layout()->clear_mesh();
  metadata.set_history(served.signature().history);
  DescribeDrivers(served.signature().drivers, metadata);
  metadata.set_lag(served.signature().lag);
  return store.Add(std::move(metadata), arrays);
}

}  // namespace

absl::Status Export(ModelStore& store, const v1::ExportModelRequest& request,
                    const Sink<v1::ModelPart>& sink) {
  ASSIGN_OR_RETURN(StoredModel model, store.Load(request.model()));
  v1::ModelPart first;
  *first.mutable_model() = std::move(model.metadata);
  RETURN_IF_ERROR(sink(std::move(first)));
  const TensorSink send = ArraysTo(sink);
  for (auto& [name, array] : model.arrays) {
    RETURN_IF_ERROR(send(name, ToProto(std::exchange(array, {}))));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Model> Import(ModelStore& store, const Families& families,
                                 const Limits& limits,
                                 const Feed<v1::ModelPart>& feed) {
  ASSIGN_OR_RETURN(v1::Model metadata, ReceiveMetadata(feed));
  RETURN_IF_ERROR(CheckName("model name", metadata.name()));
  ASSIGN_OR_RETURN(const NamedFamily family,
                   FindFamily(families, metadata, "details"));
  metadata.set_family(family.name);
  ASSIGN_OR_RETURN(const NamedArrays arrays,
                   ReceiveArrays(feed, metadata.bytes(), limits));
  return AddChecked(store, families, std::move(metadata), arrays);
}

absl::StatusOr<v1::Model> Attach(ModelStore& store, const Families& families,
                                 const Limits& limits,
                                 const Feed<v1::ModelPart>& feed) {
  ASSIGN_OR_RETURN(const v1::Model asked, ReceiveMetadata(feed));
  ASSIGN_OR_RETURN(NamedArrays equation,
                   ReceiveArrays(feed, asked.bytes(), limits));
  ASSIGN_OR_RETURN(StoredModel stored, store.Load(asked.name()));
  v1::Model& model = stored.metadata;
  const std::string name = VersionName(model.name(), model.version());
  if (!model.has_atlas()) return InvalidArgument("{} is not an atlas", name);
  if (model.has_driven())
    return InvalidArgument(
        "{} has inputs or parameters, which an equation cannot take", name);
  if (!model.scale().empty() || !model.seasons().empty() ||
      !model.angles().empty() || !model.layout().has_dt()) {
    return InvalidArgument(
        "an equation needs the system's own units and time step: fit {} again "
        "with `dt` and `scale=none`, and without seasons or angles",
        name);
  }
  RETURN_IF_ERROR(atlas::ReplaceDynamics(std::move(equation),
                                         model.layout().dt(), stored.arrays));
  if (model.atlas().has_selection()) model.clear_warnings();
  model.mutable_atlas()->clear_selection();
  model.mutable_atlas()->clear_delays();
  model.mutable_atlas()->mutable_options()->set_dynamics("galerkin");
  model.clear_validation();
  model.clear_choices();
  model.add_choices(
      fmt::format("the charts of {}, with an attached equation", name));
  return AddChecked(store, families, std::move(model), stored.arrays);
}

}  // namespace orrery
