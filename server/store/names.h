// The names of models, aliases and data sets, and pages of lists of them.

#ifndef ORRERY_SERVER_STORE_NAMES_H_
#define ORRERY_SERVER_STORE_NAMES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace orrery {

// `what` is "model name", "alias" or the like, for the message.
absl::Status CheckName(std::string_view what, std::string_view name);

// NAME, NAME@3 or NAME@alias.
struct ModelReference {
  static absl::StatusOr<ModelReference> Parse(const std::string& text);

  std::string name;
  std::optional<int64_t> version;
  std::string alias;
};

// "NAME@VERSION".
std::string VersionName(const std::string& name, int64_t version);

// The number of entries to return for a request's page_size.
absl::StatusOr<int64_t> PageSize(int requested);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_NAMES_H_
