#include "server/service/token.h"

#include <vector>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "openssl/crypto.h"
#include "server/service/datasets.h"

namespace orrery {
namespace {

// The time depends only on the length of what was given.
bool IsToken(std::string_view given, std::string_view token) {
  if (token.empty()) return false;
  std::string stretched(given.size(), '\0');
  for (size_t i = 0; i < given.size(); ++i) {
    stretched[i] = token[i % token.size()];
  }
  const int difference =
      CRYPTO_memcmp(given.data(), stretched.data(), given.size());
  return (static_cast<size_t>(difference) | (given.size() ^ token.size())) == 0;
}

bool NamesDatasets(const google::protobuf::FieldDescriptor& field) {
  return field.type() == google::protobuf::FieldDescriptor::TYPE_STRING &&
         (absl::StrContains(field.name(), "dataset") ||
          field.full_name() == "orrery.v1.UploadHeader.name" ||
          field.full_name() == "orrery.v1.DeleteDatasetRequest.name");
}

}  // namespace

absl::StatusOr<Access> CheckBearer(std::string_view authorization,
                                   const Tokens& tokens) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()},
                                  kScheme)) {
    return absl::UnauthenticatedError(
        "the server wants a token. Set ORRERY_TOKEN, pass --token-file, or "
        "send 'Authorization: Bearer TOKEN'; the server's own is in the file "
        "'token' of its store");
  }
  authorization.remove_prefix(kScheme.size());
  const bool full = IsToken(authorization, tokens.full);
  const bool run = IsToken(authorization, tokens.run);
  if (full || run) return full ? Access::kFull : Access::kRun;
  return absl::UnauthenticatedError("the token is not this server's");
}

absl::Status CheckRunOnly(const google::protobuf::Message& request) {
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(request, &fields);
  for (const auto* field : fields) {
    const bool list = field->is_repeated();
    const int count = list ? reflection.FieldSize(request, field) : 1;
    if (field->message_type() != nullptr) {
      for (int i = 0; i < count; ++i) {
        RETURN_IF_ERROR(
            CheckRunOnly(list ? reflection.GetRepeatedMessage(request, field, i)
                              : reflection.GetMessage(request, field)));
      }
    } else if (NamesDatasets(*field)) {
      for (int i = 0; i < count; ++i) {
        const std::string name =
            list ? reflection.GetRepeatedString(request, field, i)
                 : reflection.GetString(request, field);
        if (IsTemporary(name)) continue;
        return Error(absl::StatusCode::kPermissionDenied,
                     "the run-only token cannot use the stored data set "
                     "'{:.100}'. Send the states, or use the full token",
                     name);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace orrery
