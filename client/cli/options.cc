#include "client/cli/options.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/bytes.h"
#include "server/store/store.h"

namespace orrery::cli {
namespace {

constexpr size_t kMaxTokenBytes = 4096;

std::string Environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::vector<Argument> GlobalOptions::Arguments() {
  std::vector<Argument> arguments = FromEnvironment({
      {"--store DIR", &store, "The store (default ~/.local/share/orrery)"},
      {"--server ADDRESS", &server, "Use the server at HOST:PORT or unix:PATH"},
      {"--token-file FILE", &token_file,
       "Holds the server's token (or set ORRERY_TOKEN)"},
      {"--tls-ca FILE", &tls_ca,
       "Reach the server over TLS, and trust these certificates"},
      {"--threads N", &threads, "The most threads to compute with"},
  });
  arguments.push_back({"--json", &json, "Print the result as one JSON object"});
  arguments.push_back(
      {"--seed S", &seed, "Seeds every random choice (default 0)"});
  return arguments;
}

absl::StatusOr<std::filesystem::path> GlobalOptions::StoreDirectory() const {
  if (!store.empty()) return std::filesystem::path(store);
  const std::filesystem::path data_home = Environment("XDG_DATA_HOME");
  if (data_home.is_absolute()) return data_home / "orrery";
  const std::filesystem::path home = Environment("HOME");
  if (!home.empty()) return home / ".local/share/orrery";
  return InvalidArgument("HOME is not set, so name a store with --store");
}

absl::StatusOr<std::string> GlobalOptions::GivenToken() const {
  return FindToken(token_file, "ORRERY_TOKEN");
}

absl::StatusOr<std::string> FindToken(const std::string& file,
                                      const char* variable) {
  std::string token = Environment(variable);
  absl::StripAsciiWhitespace(&token);
  if (!file.empty()) {
    ASSIGN_OR_RETURN(token, ReadToken(file));
  }
  if (token.size() > kMaxTokenBytes ||
      !std::ranges::all_of(token, absl::ascii_isprint)) {
    return InvalidArgument(
        "the token in {} must be one line of at most {} ASCII characters",
        file.empty() ? variable : file, kMaxTokenBytes);
  }
  return token;
}

absl::StatusOr<std::string> ReadPem(const std::string& flag,
                                    const std::string& file) {
  const absl::StatusOr<Bytes> bytes = MapFile(file);
  if (!bytes.ok()) return Within(flag + " " + file, bytes.status());
  if (bytes->view.find("-----BEGIN ") == std::string_view::npos) {
    return InvalidArgument("{} {}: it must be a PEM file", flag, file);
  }
  return std::string(bytes->view);
}

}  // namespace orrery::cli
