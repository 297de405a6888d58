#include "server/store/zip_sender.h"

#include <ctime>
#include <utility>

#include "archive.h"
#include "archive_entry.h"
#include "server/store/errors.h"

namespace orrery {

std::string ReasonOf(const Archive& zip) {
  const char* reason = archive_error_string(zip.get());
  return reason != nullptr ? reason : "it is cut short";
}

ZipSender::ZipSender(Sink<std::string_view> sink, bool deflate, int mode)
    : sink_(std::move(sink)),
      mode_(mode),
      zip_(archive_write_new(), archive_write_free) {
  const auto send = [](archive*, void* context, const void* data,
                       size_t size) -> la_ssize_t {
    auto& self = *static_cast<ZipSender*>(context);
    if (!self.sent_.ok()) return -1;
    self.sent_ = Guarded([&] {
      return self.sink_({static_cast<const char*>(data), size});
    });
    return self.sent_.ok() ? static_cast<la_ssize_t>(size) : -1;
  };
  archive_write_set_format_zip(zip_.get());
  archive_write_set_options(
      zip_.get(), deflate ? "compression-level=1" : "compression=store");
  archive_write_set_bytes_per_block(zip_.get(), 1 << 20);
  archive_write_set_bytes_in_last_block(zip_.get(), 1);
  archive_write_open(zip_.get(), this, nullptr, send, nullptr);
}

absl::Status ZipSender::BeginFile(const std::string& name, int64_t size) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(
      archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | mode_);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  archive_entry_set_size(entry.get(), size);
  return Outcome(archive_write_header(zip_.get(), entry.get()));
}

absl::Status ZipSender::Append(std::string_view bytes) {
  return Outcome(archive_write_data(zip_.get(), bytes.data(), bytes.size()));
}

absl::Status ZipSender::Finish() {
  return Outcome(archive_write_close(zip_.get()));
}

absl::Status ZipSender::Outcome(int64_t result) const {
  if (result >= 0 || !sent_.ok()) return sent_;
  return absl::InternalError("cannot write the zip file: " + ReasonOf(zip_));
}

}  // namespace orrery
