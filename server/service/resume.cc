#include "server/service/resume.h"

#include "absl/strings/escaping.h"
#include "core/formats/bytes.h"
#include "core/formats/common/names.h"
#include "orrery/v1/resume.pb.h"
#include "proto/convert/convert.h"
#include "server/store/stamps.h"

namespace orrery {
namespace {

constexpr size_t kSealLength = 16;

std::string SealOf(std::string_view body) {
  return fmt::format("{:016x}", static_cast<uint64_t>(Checksum(body)));
}

}  // namespace

std::string WriteResume(const ServedModel& served, const std::string& verb,
                        const SavedRun& run) {
  v1::SavedRun message;
  message.set_model(served.name);
  message.set_created(served.created);
  message.set_verb(verb);
  for (const auto& [name, array] : run.arrays) {
    v1::TensorPart& part = *message.add_arrays();
    part.set_name(name);
    *part.mutable_tensor() = ToProto(array);
  }
  if (run.clock) *message.mutable_clock() = ToProto(*run.clock);
  const std::string body =
      absl::WebSafeBase64Escape(message.SerializeAsString());
  return SealOf(body) + body;
}

absl::StatusOr<SavedRun> ReadResume(const ServedModel& served,
                                    const std::string& verb,
                                    const std::string& text) {
  const std::string_view body =
      std::string_view(text).substr(std::min(kSealLength, text.size()));
  std::string bytes;
  v1::SavedRun message;
  if (!text.starts_with(SealOf(body)) ||
      !absl::WebSafeBase64Unescape({body.data(), body.size()}, &bytes) ||
      !message.ParseFromString(bytes)) {
    return InvalidArgument(
        "`resume` is damaged or cut short: pass it as it was returned, or "
        "start again without it");
  }
  if (message.model() != served.name || message.created() != served.created) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "`resume` belongs to {}{}, not to {}: name its version, or "
                 "start again without it",
                 message.model() == served.name ? "another " : "",
                 Printable(message.model()), served.name);
  }
  if (message.verb() != verb) {
    return InvalidArgument("`resume` is that of {}, which {} cannot go on from",
                           Printable(message.verb()), verb);
  }
  SavedRun run;
  for (const v1::TensorPart& part : message.arrays()) {
    auto array = FromProto(part.tensor());
    RETURN_IF_ERROR(Within("`resume`", array.status()));
    run.arrays[part.name()] = *std::move(array);
  }
  if (message.has_clock()) {
    ASSIGN_OR_RETURN(run.clock, FromProto(message.clock()));
  }
  return run;
}

}  // namespace orrery
