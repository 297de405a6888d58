#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/state_file.h"
#include "client/cli/text.h"
#include "core/base/status.h"
#include "core/formats/npz.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

class Reconstruct : public Command {
  Usage Describe() override {
    return {
        "reconstruct",
        "Turn reduced coordinates back into states",
        "orrery reconstruct wake coordinates.npz -o states.npy",
        {ModelArgument(&model_),
         {"FILE", &file_,
          "An .npz from `project -o` or `forecast --coordinates`", kRequired},
         {"-o,--output FILE", &output_, "The states", kRequired}}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model, client.GetModel(model_));
    ASSIGN_OR_RETURN(const v1::ReconstructRequest request, ReadRequest(model));
    v1::Layout layout = model.layout();
    layout.clear_dt();
    ASSIGN_OR_RETURN(StateWriter writer,
                     CreateStateFile(output_, {file_}, layout));
    ASSIGN_OR_RETURN(const v1::ReconstructSummary summary,
                     Receive(client, request, writer));
    RETURN_IF_ERROR(writer.Finish());
    Json json = ToJson(summary);
    json["output"] = output_;
    session.Print(json, fmt::format("Wrote {} of {} to {}\n",
                                    Counted(summary.snapshots(), "state"),
                                    summary.model(), output_));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::ReconstructRequest> ReadRequest(
      const v1::Model& model) const {
    ASSIGN_OR_RETURN(const NamedArrays arrays, ReadNamedArrays(file_));
    if (!arrays.contains("cluster") || !arrays.contains("coordinates")) {
      return InvalidArgument(
          "{} must hold the arrays 'cluster' and 'coordinates', as `project "
          "-o` writes them",
          file_);
    }
    v1::ReconstructRequest request;
    request.set_model(FullName(model));
    *request.mutable_cluster() = ToProto(arrays.at("cluster"));
    *request.mutable_coordinates() = ToProto(arrays.at("coordinates"));
    return request;
  }

  static absl::StatusOr<v1::ReconstructSummary> Receive(
      const Client& client, const v1::ReconstructRequest& request,
      StateWriter& writer) {
    ProgressBar bar;
    int64_t rows = 0;
    return client.Reconstruct(
        request, [&](const std::string&, const v1::Tensor& block) {
          RETURN_IF_ERROR(AppendStates(block, writer));
          rows += block.shape(0);
          return bar.Update("reconstructing", rows, request.cluster().shape(0));
        });
  }

  std::string model_;
  std::string file_;
  std::string output_;
};

}  // namespace

void AddReconstructCommand(Commands& commands) {
  commands.push_back(std::make_unique<Reconstruct>());
}

}  // namespace orrery::cli
