#include <map>
#include <utility>

#include "client/cli/data_arguments.h"
#include "client/cli/output_files.h"
#include "client/cli/progress_bar.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

// The clocks of all rows in turn, or none unless all count alike.
std::map<Index, RowClock> ClocksOf(const std::vector<Snapshots>& parts,
                                   Session& session) {
  std::map<Index, RowClock> clocks;
  Index rows = 0;
  size_t count = 0;
  const std::optional<RowClock> first = parts[0].ClockFrom(0);
  for (const Snapshots& part : parts) {
    for (const Trajectory& trajectory : part.trajectories()) {
      const std::optional<RowClock>& own = trajectory.clock;
      if (first && own && own->calendar == first->calendar &&
          (own->calendar || own->unit == first->unit)) {
        clocks[rows] = *own;
      }
      rows += trajectory.source->rows();
      ++count;
    }
  }
  if (count > 1) {
    session.Warn(
        "the reconstruction has a row for each of the data's, so its "
        "trajectories follow one another");
  }
  if (clocks.size() < count) clocks.clear();
  return clocks;
}

class Project : public Command {
  Usage Describe() override {
    return Usage{
        "project",
        "Express states in a model's coordinates, and measure the loss",
        "orrery project wake test.npy -o coordinates.npz",
        {ModelArgument(&model_),
         {"-o,--output FILE.npz", &output_,
          "Write each state's cluster, coordinates and residual"},
         {"--reconstruction FILE", &reconstruction_,
          "Write the states as the model represents them"}}}
        .With(data_.Arguments());
  }

  absl::Status Run(Session& session) override {
    RETURN_IF_ERROR(CheckDistinct(output_, reconstruction_));
    std::optional<NpzWriter> archive;
    if (!output_.empty()) {
      ASSIGN_OR_RETURN(archive, CreateArchive(output_, data_.items()));
    }
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const v1::Model model,
                     GetModelFor(client, model_, {reconstruction_}));
    v1::ProjectRequest request;
    request.set_model(FullName(model));
    request.set_reconstruction(!reconstruction_.empty());
    request.set_omit_coordinates(output_.empty());
    data_.ReadFor(model);
    std::vector<Snapshots> parts;
    RETURN_IF_ERROR(data_.AddTo(session, request, &parts));
    const v1::Layout layout = data_.LayoutOfRows(model, parts);
    if (archive && layout.has_dt()) {
      RETURN_IF_ERROR(
          archive->Append("dt", Array{{}, std::vector{layout.dt()}}));
    }
    std::optional<StateWriter> writer;
    if (request.reconstruction()) {
      ASSIGN_OR_RETURN(writer,
                       CreateStateFile(reconstruction_, data_.items(), layout,
                                       {.clocks = ClocksOf(parts, session)}));
    }

    ASSIGN_OR_RETURN(const v1::ProjectSummary summary,
                     Receive(client, request, archive, writer));
    if (archive) RETURN_IF_ERROR(archive->Finish(ProgressBar().AsProgress()));
    if (writer) RETURN_IF_ERROR(writer->Finish(ProgressBar().AsProgress()));
    session.WarnAll(summary.warnings());
    session.Print(ToJson(summary), TextOf(summary));
    return absl::OkStatus();
  }

  static absl::StatusOr<v1::ProjectSummary> Receive(
      const Client& client, const v1::ProjectRequest& request,
      std::optional<NpzWriter>& archive, std::optional<StateWriter>& writer) {
    ProgressBar bar;
    int64_t rows = 0;
    return client.Project(
        request, [&](const std::string& name, const v1::Tensor& block) {
          if (name == "reconstruction" && writer) {
            return AppendStates(block, *writer);
          }
          if (name == "residual") rows += block.shape(0);
          if (archive) RETURN_IF_ERROR(AppendArray(name, block, *archive));
          return bar.Count("snapshots projected", rows);
        });
  }

  std::string TextOf(const v1::ProjectSummary& summary) const {
    std::string text = fmt::format(
        "Mean relative error {:.4g}, mean squared error {:.6g}, over {} on "
        "{}\n",
        summary.mean_relative_error(), summary.mean_squared_error(),
        Counted(summary.snapshots(), "snapshot"), summary.model());
    for (const std::string& path : {output_, reconstruction_}) {
      if (!path.empty()) text += fmt::format("Wrote {}\n", path);
    }
    return text;
  }

  std::string model_;
  DataArguments data_;
  std::string output_;
  std::string reconstruction_;
};

}  // namespace

Commands ProjectCommands() { return Make<Project>(); }

}  // namespace orrery::cli
