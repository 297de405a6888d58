#include "client/cli/options.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "server/store/store.h"

namespace orrery::cli {
namespace {

constexpr size_t kMaxTokenBytes = 4096;

std::string Environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

GlobalOptions GlobalOptions::FromEnvironment() {
  GlobalOptions options;
  options.store = Environment("ORRERY_STORE");
  options.server = Environment("ORRERY_SERVER");
  return options;
}

std::vector<Argument> GlobalOptions::Arguments() {
  return {
      {"--store DIR", &store,
       "The store (ORRERY_STORE; default ~/.local/share/orrery)"},
      {"--server ADDRESS", &server,
       "Use the server at HOST:PORT or unix:PATH (ORRERY_SERVER)"},
      {"--token-file FILE", &token_file,
       "Holds the server's token (or set ORRERY_TOKEN)"},
      {"--json", &json, "Print the result as one JSON object"},
      {"--threads N", &threads, "The most threads to compute with"},
      {"--seed S", &seed, "Seeds every random choice (default 0)"},
  };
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
  std::string token = Environment("ORRERY_TOKEN");
  absl::StripAsciiWhitespace(&token);
  if (!token_file.empty()) {
    ASSIGN_OR_RETURN(token, ReadToken(token_file));
  }
  if (token.size() > kMaxTokenBytes ||
      !std::ranges::all_of(token, absl::ascii_isprint)) {
    return InvalidArgument(
        "the token in {} must be one line of at most {} ASCII characters",
        token_file.empty() ? "ORRERY_TOKEN" : token_file, kMaxTokenBytes);
  }
  return token;
}

}  // namespace orrery::cli
