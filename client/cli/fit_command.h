#ifndef ORRERY_CLIENT_CLI_FIT_COMMAND_H_
#define ORRERY_CLIENT_CLI_FIT_COMMAND_H_

#include <string>

#include "client/cli/command.h"
#include "client/cli/data_arguments.h"
#include "orrery/v1/model.pb.h"

namespace orrery::cli {

// What `fit FAMILY NAME DATA...` does for every family.
class FitCommand : public Command {
 public:
  Usage Describe() final;
  absl::Status Run(Session& session) final;

 protected:
  const DataArguments& data() const { return data_; }

 private:
  // With the family's own options only.
  virtual Usage DescribeFamily() = 0;
  // Sets the family's field of the request.
  virtual absl::Status SetOptions(Session& session,
                                  v1::FitRequest& request) = 0;

  std::string name_;
  std::string scale_;
  DataArguments data_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_FIT_COMMAND_H_
