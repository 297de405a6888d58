#ifndef ORRERY_SERVER_STORE_ZIP_SENDER_H_
#define ORRERY_SERVER_STORE_ZIP_SENDER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "proto/wire/stream.h"

struct archive;

namespace orrery {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

// Why the last call on it failed.
std::string ReasonOf(const Archive& zip);

// Sends a zip file as it is written.
class ZipSender {
 public:
  // `mode` is that of every file in it.
  ZipSender(Sink<std::string_view> sink, bool deflate, int mode);
  // The library would now send the index, which makes any zip file look whole.
  ~ZipSender() { sent_.Update(absl::CancelledError("")); }

  absl::Status BeginFile(const std::string& name, int64_t size);
  absl::Status Append(std::string_view bytes);
  absl::Status Finish();

 private:
  absl::Status Outcome(int64_t result) const;

  const Sink<std::string_view> sink_;
  const int mode_;
  absl::Status sent_;
  const Archive zip_;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_ZIP_SENDER_H_
