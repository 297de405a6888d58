#ifndef ORRERY_CLIENT_CLI_SWEEP_COMMAND_H_
#define ORRERY_CLIENT_CLI_SWEEP_COMMAND_H_

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/data_arguments.h"
#include "orrery/v1/sweep.pb.h"

namespace orrery::cli {

// What `sweep FAMILY DATA...` does for every family.
class SweepCommand : public Command {
 public:
  Usage Describe() final;
  absl::Status Run(Session& session) final;

 protected:
  const DataArguments& data() const { return data_; }

 private:
  // With the family's own options only.
  virtual Usage DescribeFamily() = 0;
  // Sets the family's fields of the request.
  virtual absl::Status SetOptions(Session& session,
                                  v1::SweepRequest& request) = 0;
  virtual std::string TextOf(const v1::SweepResult& result) const = 0;

  DataArguments data_;
  std::string clusters_;
  std::vector<std::string> test_;
  std::string test_rows_;
  std::string scale_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SWEEP_COMMAND_H_
