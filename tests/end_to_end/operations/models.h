// Quick models, for tests of what happens around them.

#ifndef ORRERY_TESTS_END_TO_END_OPERATIONS_MODELS_H_
#define ORRERY_TESTS_END_TO_END_OPERATIONS_MODELS_H_

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "client/cpp/client.h"
#include "gtest/gtest.h"

namespace orrery {

// One chart of rank 4 with linear dynamics, which is exact for Waves.
inline v1::FitRequest SmallFit(const std::string& name,
                               const std::string& dataset) {
  v1::FitRequest request;
  request.set_name(name);
  request.add_datasets(dataset);
  request.mutable_atlas()->set_clusters(1);
  request.mutable_atlas()->set_rank(4);
  request.mutable_atlas()->set_degree(1);
  return request;
}

inline absl::Status DeleteVersion(const Client& client,
                                  const std::string& model) {
  v1::DeleteModelRequest request;
  request.set_model(model);
  request.set_force(true);
  return client.DeleteModel(request).status();
}

struct Exported {
  v1::Model metadata;
  std::map<std::string, v1::Tensor> arrays;

  absl::Status ImportAs(const Client& client, const std::string& name) const {
    v1::Model renamed = metadata;
    renamed.set_name(name);
    return client.Import(renamed, arrays).status();
  }

  bool SameArrays(const Exported& other) const {
    return std::ranges::equal(
        arrays, other.arrays, [](const auto& a, const auto& b) {
          return a.first == b.first && a.second.data() == b.second.data();
        });
  }
};

inline Exported ExportOf(const Client& client, const std::string& model) {
  Exported exported;
  const auto metadata =
      client.Export(model, [&](const std::string& name, v1::Tensor array) {
        exported.arrays[name] = std::move(array);
        return absl::OkStatus();
      });
  EXPECT_EQ(metadata.status(), absl::OkStatus()) << model;
  exported.metadata = metadata.value_or(v1::Model());
  return exported;
}

}  // namespace orrery

#endif  // ORRERY_TESTS_END_TO_END_OPERATIONS_MODELS_H_
