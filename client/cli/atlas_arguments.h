#ifndef ORRERY_CLIENT_CLI_ATLAS_ARGUMENTS_H_
#define ORRERY_CLIENT_CLI_ATLAS_ARGUMENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "client/cli/data_arguments.h"
#include "orrery/v1/atlas.pb.h"

namespace orrery::cli {

// The options that `fit atlas` and `sweep atlas` share: all but --clusters.
class AtlasArguments {
 public:
  // `dynamics_help` says which kind is the default.
  std::vector<Argument> Arguments(const std::string& dynamics_help);

  absl::StatusOr<v1::AtlasOptions> Read(Session& session,
                                        const DataArguments& data) const;

 private:
  v1::AtlasOptions options_;  // Those that are plain text.
  std::optional<int64_t> rank_;
  std::string features_;
  std::string weights_;
  std::optional<double> overlap_;
  bool transition_snapshots_ = false;
  bool curved_ = false;
  std::vector<std::string> settings_;
  std::optional<int64_t> degree_;
  std::optional<double> linear_penalty_;
  std::optional<double> quadratic_penalty_;
  std::optional<double> band_;
  std::optional<double> effort_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_ATLAS_ARGUMENTS_H_
