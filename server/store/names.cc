#include "server/store/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace orrery {
namespace {

constexpr size_t kMaxNameLength = 64;
constexpr int64_t kDefaultPageSize = 100;
constexpr int64_t kMaxPageSize = 1000;

}  // namespace

absl::Status CheckName(std::string_view what, std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-';
  };
  if (!name.empty() && name.size() <= kMaxNameLength &&
      absl::ascii_isalpha(name[0]) && std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the {} '{:.100}' must start with a letter and have at most {} letters, "
      "digits, '_', '.' and '-'",
      what, name, kMaxNameLength);
}

absl::StatusOr<ModelReference> ModelReference::Parse(const std::string& text) {
  const size_t at = text.find('@');
  ModelReference reference;
  reference.name = text.substr(0, at);
  RETURN_IF_ERROR(CheckName("model name", reference.name));
  if (at == std::string::npos) return reference;
  const std::string suffix = text.substr(at + 1);
  if (int64_t version = 0; absl::SimpleAtoi(suffix, &version)) {
    reference.version = version;
  } else {
    RETURN_IF_ERROR(CheckName("alias", suffix));
    reference.alias = suffix;
  }
  return reference;
}

std::string VersionName(const std::string& name, int64_t version) {
  return fmt::format("{}@{}", name, version);
}

absl::StatusOr<int64_t> PageSize(int requested) {
  if (requested < 0) {
    return InvalidArgument("page_size is {}, but must not be negative",
                           requested);
  }
  return requested == 0 ? kDefaultPageSize
                        : std::min<int64_t>(requested, kMaxPageSize);
}

}  // namespace orrery
