#ifndef ORRERY_CLIENT_CLI_OPTIONS_H_
#define ORRERY_CLIENT_CLI_OPTIONS_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"

namespace orrery::cli {

// The options that are accepted anywhere on the line.
struct GlobalOptions {
  std::vector<Argument> Arguments();

  absl::StatusOr<std::filesystem::path> StoreDirectory() const;
  // From --token-file or else ORRERY_TOKEN. Empty if there is neither.
  absl::StatusOr<std::string> GivenToken() const;

  std::string store;
  std::string server;
  std::string token_file;
  std::string tls_ca;
  bool json = false;
  std::optional<int64_t> threads;
  std::optional<int64_t> seed;
};

// The token in `file`, or without one, in the environment variable.
absl::StatusOr<std::string> FindToken(const std::string& file,
                                      const char* variable);

// The text of a certificate or a key, which was given as `flag`.
absl::StatusOr<std::string> ReadPem(const std::string& flag,
                                    const std::string& file);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_OPTIONS_H_
