#include <algorithm>
#include <cmath>

#include "client/cli/data_arguments.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/evaluate/spikes.h"
#include "core/formats/common/names.h"
#include "core/formats/common/stored_array.h"
#include "core/formats/conform.h"
#include "core/linalg/tiles.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

// Of all values used.
struct Statistics {
  double mean = 0;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  // The mean of a part is its share of the whole mean.
  Statistics& operator+=(const Statistics& part) {
    mean += part.mean;
    min = std::min(min, part.min);
    max = std::max(max, part.max);
    return *this;
  }
};

// Fails, naming it, if a value is not finite.
absl::StatusOr<Statistics> Measure(const Snapshots& data) {
  const double share = 1 / static_cast<double>(data.rows() * data.cols());
  const Blocks tiles = Tiles({0, data.rows()}, data.cols());
  const Blocks bands(data.cols(), 1 << 15);
  const auto in_tile = [&](Index t) -> absl::StatusOr<Statistics> {
    Statistics sum;
    Matrix buffer;
    for (Index b = 0; b < bands.count(); ++b) {
      ASSIGN_OR_RETURN(const MatrixView values,
                       data.Read(tiles[t], bands[b], buffer));
      sum += {(share * values).sum(), values.minCoeff(), values.maxCoeff()};
    }
    return sum;
  };
  ASSIGN_OR_RETURN(const Statistics all,
                   ParallelSum<Statistics>({0, tiles.count()}, in_tile));
  if (!std::isfinite(all.mean))
    RETURN_IF_ERROR(data.CheckFinite({0, data.rows()}));
  return all;
}

Json JsonOf(const OpenedData& opened, const Statistics& values) {
  const Snapshots& data = opened.snapshots;
  const StateLayout& layout = data.layout();
  Json lengths = Json::array();
  for (const Range extent : data.extents()) lengths.push_back(extent.size());
  Json json = {{"snapshots", data.rows()},
               {"trajectories", lengths},
               {"state_size", data.cols()},
               {"state_shape", layout.shape},
               {"masked_points", layout.masked.size()},
               {"complex", layout.complex},
               {"columns", layout.names},
               {"dt", layout.step()},
               {"dt_known", layout.dt.has_value()},
               {"time_unit", layout.time_unit},
               {"mean", values.mean},
               {"min", values.min},
               {"max", values.max}};
  for (const FileSummary& file : opened.files) {
    json["files"].push_back({{"name", ToUtf8(file.name)},
                             {"format", file.format},
                             {"variables", file.variables},
                             {"shape", file.shape},
                             {"element_type", file.element_type},
                             {"time_axis", file.time_axis},
                             {"time_source", file.time_source}});
  }
  return json;
}

std::string TextOf(const FileSummary& file) {
  return fmt::format(
      "{}: {}, {}{} of shape {}, time along axis {}{}\n", file.name,
      file.format,
      file.variables.empty()
          ? ""
          : fmt::format("'{}', ", fmt::join(file.variables, "' and '")),
      file.element_type, FormatShape(file.shape), file.time_axis,
      file.time_source.empty() ? "" : " from " + file.time_source);
}

std::string TextOf(const OpenedData& opened, const Statistics& values) {
  const Snapshots& data = opened.snapshots;
  const StateLayout& layout = data.layout();
  const v1::Layout message = ToProto(layout);
  TableRows facts = {
      {"snapshots",
       fmt::format("{} in {}", data.rows(),
                   Counted(std::ssize(data.extents()), "trajectory"))},
      {"state", FormatState(message)},
      {"values used", std::to_string(data.cols())}};
  if (!layout.names.empty())
    facts.push_back({"columns", ListNames(layout.names)});
  facts.push_back(
      {"dt", layout.dt ? FormatStep(message) : "unknown, so 1; --dt sets it"});
  facts.push_back({"range", fmt::format("{:g} to {:g}, mean {:g}", values.min,
                                        values.max, values.mean)});
  std::string text;
  for (const FileSummary& file : opened.files) text += TextOf(file);
  return text + FormatTable(facts, "  ");
}

class Inspect : public Command {
  Usage Describe() override {
    return Usage{
        "inspect",
        "Show how files are understood: variable, shape, time, mask, range",
        "orrery inspect ocean.nc --var sst"}
        .With(data_.Arguments());
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(OpenedData opened, data_.Open(session));
    ASSIGN_OR_RETURN(opened.snapshots, WithRowStepAsDt(opened.snapshots));
    const auto values = Measure(opened.snapshots);
    const auto spikes = FindStartupSpikes(opened.snapshots);
    RETURN_IF_ERROR(opened.snapshots.CheckUnchanged());
    RETURN_IF_ERROR(values.status());
    RETURN_IF_ERROR(spikes.status());
    if (!spikes->empty()) {
      session.Warn(DescribeSpikes(opened.snapshots, *spikes) +
                   ": leave it out with --rows");
    }
    session.Print(JsonOf(opened, *values), TextOf(opened, *values));
    return absl::OkStatus();
  }

  DataArguments data_;
};

}  // namespace

Commands InspectCommands() { return Make<Inspect>(); }

}  // namespace orrery::cli
