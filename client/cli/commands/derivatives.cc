// linearize and gradient.

#include <utility>

#include "client/cli/data_arguments.h"
#include "client/cli/forcing_arguments.h"
#include "client/cli/interrupt.h"
#include "client/cli/output_files.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "fmt/format.h"

namespace orrery::cli {
namespace {

// Both write the arrays of a call from one start to an .npz.
template <typename Request>
class DerivativeCommand : public Command {
 protected:
  using Verb = absl::StatusOr<v1::DerivativeSummary> (Client::*)(
      const Request&, const TensorSink&) const;

  Usage WithStart(Usage usage) {
    return std::move(usage)
        .With({{"-o,--output FILE.npz", &output_, "The arrays", kRequired},
               {"--row I", &row_,
                "The start, among the rows selected (default: the last that "
                "has a state)"},
               {"--points A,B,...", &points_,
                "The outputs: columns by name, or any points by flat index "
                "from 0"}})
        .With(forcing_.Arguments(data_))
        .With(data_.Arguments());
  }

  absl::Status Call(Session& session, Verb verb) {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model, client.GetModel(model_));
    request_.set_model(FullName(model));
    RETURN_IF_ERROR(ParsePoints("--points", points_, client, model,
                                *request_.mutable_points()));
    RETURN_IF_ERROR(forcing_.AddTo(session, model, data_, request_));
    RETURN_IF_ERROR(data_.AddStartTo(session, model, row_, request_).status());
    ASSIGN_OR_RETURN(NpzWriter archive,
                     CreateArchive(output_, forcing_.FilesWith(data_)));
    Json shapes;
    std::vector<std::string> listed;
    const auto keep = [&](const std::string& name, const v1::Tensor& array) {
      RETURN_IF_ERROR(CheckInterrupt());
      shapes[name] = std::vector(array.shape().begin(), array.shape().end());
      listed.push_back(
          fmt::format("{} ({})", name, fmt::join(array.shape(), ", ")));
      return AppendArray(name, array, archive);
    };
    ASSIGN_OR_RETURN(const v1::DerivativeSummary summary,
                     (client.*verb)(request_, keep));
    RETURN_IF_ERROR(archive.Finish({}));
    session.WarnAll(summary.warnings());
    Json json = ToJson(summary);
    json["output"] = output_;
    json["shapes"] = shapes;
    session.Print(json,
                  fmt::format("Wrote {} of {} to {}\n", fmt::join(listed, ", "),
                              summary.model(), output_));
    return absl::OkStatus();
  }

  Request request_;
  std::string model_;
  std::string output_;

 private:
  DataArguments data_;
  RunForcing forcing_;
  std::optional<int64_t> row_;
  std::string points_;
};

class Linearize : public DerivativeCommand<v1::LinearizeRequest> {
  Usage Describe() override {
    return WithStart({"linearize",
                      "Write the state-space matrices A, B and C at one state",
                      "orrery linearize tank tank.csv --row 100 -o tank.npz",
                      {ModelArgument(&model_)}});
  }

  absl::Status Run(Session& session) override {
    return Call(session, &Client::Linearize);
  }
};

class Gradient : public DerivativeCommand<v1::DifferentiateRequest> {
  using Request = v1::DifferentiateRequest;

  Usage Describe() override {
    return WithStart(
        {"gradient",
         "Differentiate a forecast by its start, inputs and parameters",
         "orrery gradient tank tank.csv --row 100 --steps 50 --weights w.npy "
         "-o slopes.npz",
         {ModelArgument(&model_),
          {"--steps N", Into(request_, &Request::set_steps),
           "The number of steps", kRequired},
          {"--weights FILE", &weights_,
           "Shaped as the forecast. The gradient is that of the sum of the "
           "two's products",
           kRequired},
          {"--every N", Into(request_, &Request::set_every),
           "The forecast is only every N-th step"}}});
  }

  absl::Status Run(Session& session) override {
    RETURN_IF_ERROR(CheckNotAnInput(output_, {weights_}));
    ASSIGN_OR_RETURN(*request_.add_weight_datasets(),
                     DataArguments().ShareAlongside(session, weights_));
    return Call(session, &Client::Differentiate);
  }

  std::string weights_;
};

}  // namespace

Commands DerivativeCommands() { return Make<Linearize, Gradient>(); }

}  // namespace orrery::cli
