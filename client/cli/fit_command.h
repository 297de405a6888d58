#ifndef ORRERY_CLIENT_CLI_FIT_COMMAND_H_
#define ORRERY_CLIENT_CLI_FIT_COMMAND_H_

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "orrery/v1/model.pb.h"
#include "orrery/v1/sweep.pb.h"

namespace orrery::cli {

// What `fit` and `sweep` share: a FitRequest, which their arguments point into.
class TrainingCommand : public Command {
 protected:
  v1::FitRequest& request() { return request_; }
  DataArguments& data() { return data_; }

  // The family's usage, then `own`, then DATA and the options of all families.
  Usage DescribeWith(const std::vector<Argument>& own);
  // Completes the request, for which it shares the data. The layout that it
  // returns has only the data's dt and unit of time.
  absl::StatusOr<v1::Layout> FinishRequest(Session& session);

 private:
  // With the family's own options only. It sets the family's field of the
  // request.
  virtual Usage DescribeFamily() = 0;
  // Sets the options that are more than a value, such as files.
  virtual absl::Status FinishOptions(Session& /*session*/) {
    return absl::OkStatus();
  }

  v1::FitRequest request_;
  DataArguments data_;
  std::string angles_;
};

// What `fit FAMILY NAME DATA...` does for every family.
class FitCommand : public TrainingCommand {
 public:
  Usage Describe() final;
  absl::Status Run(Session& session) final;

 private:
  std::string inputs_;
  FitParameters parameters_;
};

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

#endif  // ORRERY_CLIENT_CLI_FIT_COMMAND_H_
