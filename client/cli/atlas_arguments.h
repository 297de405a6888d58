#ifndef ORRERY_CLIENT_CLI_ATLAS_ARGUMENTS_H_
#define ORRERY_CLIENT_CLI_ATLAS_ARGUMENTS_H_

#include <string>
#include <vector>

#include "client/cli/data_arguments.h"
#include "orrery/v1/atlas.pb.h"

namespace orrery::cli {

// The options that `fit atlas` and `sweep atlas` share: all but --clusters.
class AtlasArguments {
 public:
  // They point into `options` and this object. `dynamics_help` says which kind
  // is the default.
  std::vector<Argument> Arguments(v1::AtlasOptions& options,
                                  const std::string& dynamics_help);

  // Sets those that are files or lists.
  absl::Status Finish(Session& session, const DataArguments& data,
                      v1::AtlasOptions& options) const;

 private:
  std::string features_;
  std::string weights_;
  std::vector<std::string> settings_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_ATLAS_ARGUMENTS_H_
