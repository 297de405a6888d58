#ifndef ORRERY_CLIENT_CLI_SWEEP_COMMAND_H_
#define ORRERY_CLIENT_CLI_SWEEP_COMMAND_H_

#include <string>
#include <vector>

#include "client/cli/fit_command.h"
#include "orrery/v1/sweep.pb.h"

namespace orrery::cli {

// What `sweep FAMILY DATA...` does for every family.
class SweepCommand : public TrainingCommand {
 public:
  Usage Describe() final;
  absl::Status Run(Session& session) final;

 protected:
  // Its `fit` is set from request().
  v1::SweepRequest& sweep() { return sweep_; }

 private:
  virtual std::string TextOf(const v1::SweepResult& result,
                             const v1::Layout& timing) const = 0;

  v1::SweepRequest sweep_;
  std::vector<std::string> test_;
  std::string test_rows_;
  std::string output_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_SWEEP_COMMAND_H_
