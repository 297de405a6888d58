#include "client/cli/output_files.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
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
    ASSIGN_OR_RETURN(const v1::Model model,
                     GetModelFor(client, model_, {output_}));
    ASSIGN_OR_RETURN(const NamedArrays arrays, ReadNamedArrays(file_));
    ASSIGN_OR_RETURN(const v1::ReconstructRequest request,
                     ReadRequest(model, arrays));
    ASSIGN_OR_RETURN(StateWriter writer, CreateOutput(model, arrays));
    ASSIGN_OR_RETURN(const v1::ReconstructSummary summary,
                     Receive(client, request, writer));
    RETURN_IF_ERROR(writer.Finish(ProgressBar().AsProgress()));
    Json json = ToJson(summary);
    json["output"] = output_;
    session.Print(json, fmt::format("Wrote {} of {} to {}\n",
                                    Counted(summary.snapshots(), "state"),
                                    summary.model(), output_));
    return absl::OkStatus();
  }

  // A projection has `dt`, and a forecast `times`, the first of which is dt.
  absl::StatusOr<StateWriter> CreateOutput(const v1::Model& model,
                                           const NamedArrays& arrays) const {
    v1::Layout layout = model.layout();
    layout.clear_dt();
    const auto dt = FindArray<double>(arrays, "dt", {});
    const auto times = FindArray<double>(arrays, "times", {kAnyLength});
    if (dt.ok()) layout.set_dt(dt->values[0]);
    WriteOptions options;
    if (times.ok() && !times->values.empty()) {
      options.start_time = times->values[0];
      layout.set_dt(options.start_time);
    }
    return CreateStateFile(output_, {file_}, layout, options);
  }

  absl::StatusOr<v1::ReconstructRequest> ReadRequest(
      const v1::Model& model, const NamedArrays& arrays) const {
    if (!arrays.contains("cluster") || !arrays.contains("coordinates")) {
      return InvalidArgument(
          "{} must hold the arrays 'cluster' and 'coordinates', as `project "
          "-o` writes them for an atlas. For another family, use `project "
          "--reconstruction`",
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

Commands ReconstructCommands() { return Make<Reconstruct>(); }

}  // namespace orrery::cli
