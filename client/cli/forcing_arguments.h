// Parameters and future inputs on the command line.

#ifndef ORRERY_CLIENT_CLI_FORCING_ARGUMENTS_H_
#define ORRERY_CLIENT_CLI_FORCING_ARGUMENTS_H_

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/data_arguments.h"
#include "orrery/v1/model.pb.h"

namespace orrery::cli {

// --parameters and --parameters-from, of a fit.
class FitParameters {
 public:
  std::vector<Argument> Arguments();
  // A table whose rows name the `files` is put in their order.
  absl::Status AddTo(const std::vector<std::string>& files,
                     v1::FitRequest& request) const;

 private:
  std::vector<std::string> lists_;
  std::string table_;
};

// --parameter, of a command that runs models.
class RunParameters {
 public:
  Argument Describe(std::string help) {
    return {"--parameter P|NAME=P,...", &lists_, std::move(help)};
  }
  bool given() const { return !lists_.empty(); }

  template <typename Request>
  absl::Status AddTo(Request& request) const {
    ASSIGN_OR_RETURN(const std::vector<v1::ParameterValue> values, Parse());
    request.mutable_parameters()->Assign(values.begin(), values.end());
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<v1::ParameterValue>> Parse() const;

  std::vector<std::string> lists_;
};

// All that drives a forecast or an ensemble.
class RunForcing {
 public:
  std::vector<Argument> Arguments(DataArguments& data);

  // Also makes `data` read for the model.
  template <typename Request>
  absl::Status AddTo(Session& session, const v1::Model& model,
                     DataArguments& data, Request& request) const {
    data.ReadFor(model, /*with_inputs=*/future_.empty());
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     data.ShareFutureInputs(session, future_));
    request.mutable_future_input_datasets()->Assign(names.begin(), names.end());
    return parameters_.AddTo(request);
  }

  // The files that an output must not replace.
  std::vector<std::string> FilesWith(const DataArguments& data) const;

 private:
  RunParameters parameters_;
  std::vector<std::string> future_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_FORCING_ARGUMENTS_H_
