#include "server/families/messages.h"

#include <cmath>

#include "core/families/families.h"
#include "proto/convert/convert.h"
#include "proto/wire/tensor.h"
#include "server/families/family.h"

namespace orrery {
namespace {

void Write(const ForecastScore& score, v1::ForecastScore& out) {
  CopyValues(score.mean_errors, out.mutable_mean_errors());
  CopyValues(score.median_errors, out.mutable_median_errors());
  out.set_mean_error(score.mean_error);
  out.set_mean_relative_error(score.mean_relative_error);
  out.set_horizon(score.horizon);
  out.set_relative_horizon(score.relative_horizon);
  out.set_diverged(score.diverged);
  out.set_coverage(score.coverage);
  out.set_crps(score.crps);
  for (const auto& [name, unit, error] : score.columns) {
    v1::ColumnError& column = *out.add_columns();
    column.set_name(ToUtf8(name));
    column.set_unit(ToUtf8(unit));
    column.set_error(error);
  }
}

void Write(const LongRunScore& score, v1::LongRunScore& out) {
  if (score.diverged_at_time) out.set_diverged_at_time(*score.diverged_at_time);
  if (!score.errors) return;
  out.set_mean_error(score.errors->mean);
  out.set_variance_error(score.errors->variance);
  out.set_spectrum_error(score.errors->spectrum);
  out.set_autocorrelation_error(score.errors->autocorrelation);
  if (score.cluster_distribution_error)
    out.set_cluster_distribution_error(*score.cluster_distribution_error);
}

void Write(const Score& score, v1::Score& out) {
  out.set_model(score.name);
  if (const auto& errors = score.projection) {
    out.set_projection_error(errors->normalized);
    out.set_mean_squared_error(errors->mean_squared);
    out.set_mean_relative_error(errors->mean_relative);
  }
  if (score.forecast) Write(*score.forecast, *out.mutable_forecast());
  if (score.long_run) Write(*score.long_run, *out.mutable_long_run());
  for (const auto& [name, value] : score.measures) {
    v1::Measure& measure = *out.add_measures();
    measure.set_name(name);
    measure.set_value(value);
  }
}

}  // namespace

absl::StatusOr<LoadedModel> Family::Load(const v1::Model& metadata,
                                         const NamedArrays& arrays) const {
  ASSIGN_OR_RETURN(Model model, LoadModel(arrays, metadata.family()));
  return LoadedModel{std::move(model)};
}

v1::Evaluation ToProto(const Evaluation& evaluation) {
  const Trials& trials = evaluation.trials;
  v1::Evaluation out;
  out.set_snapshots(evaluation.snapshots);
  out.set_starts(std::ssize(trials.starts));
  for (const Index lead : trials.leads)
    out.add_lead_times(static_cast<double>(lead) * evaluation.dt);
  out.set_long_run_time(static_cast<double>(evaluation.long_run_rows) *
                        evaluation.dt);
  for (const Score& score : evaluation.models) Write(score, *out.add_models());
  for (const Score& score : evaluation.baselines)
    Write(score, *out.add_baselines());
  CopyValues(evaluation.warnings, out.mutable_warnings());
  out.set_verdict(evaluation.verdict);
  return out;
}

void DescribeTransform(const Transform& transform, const StateLayout& layout,
                       v1::Model& metadata) {
  for (const Angle& angle : transform.angles()) {
    const Index column = layout.PointOf(angle.value);
    v1::Angle& out = *metadata.add_angles();
    out.set_name(layout.names.empty() ? std::to_string(column)
                                      : ToUtf8(layout.names[column]));
    out.set_low(angle.turn.low);
    out.set_high(angle.turn.high);
  }
  if (const Seasons* seasons = transform.seasons())
    metadata.set_seasons(
        seasons->coefficients.row(1).isZero(0) ? "cycle" : "cycle+trend");
}

void DescribeDrivers(const Drivers& drivers, v1::Model& metadata) {
  for (const auto& [known, field] :
       {std::pair(&drivers.inputs, metadata.mutable_inputs()),
        {&drivers.parameters, metadata.mutable_parameters()}}) {
    field->Clear();
    for (const Driver& driver : *known) {
      v1::Driver& out = *field->Add();
      out.set_name(ToUtf8(driver.name));
      out.set_low(driver.low);
      out.set_high(driver.high);
      out.set_unit(ToUtf8(driver.unit));
    }
  }
}

absl::StatusOr<Vector> ReadPointValues(std::string_view option,
                                       const v1::Tensor& tensor,
                                       const StateLayout& layout) {
  ASSIGN_OR_RETURN(const Matrix given, ToMatrix(tensor));
  if (tensor.type() != v1::Tensor::FLOAT64 || given.size() != layout.points()) {
    return InvalidArgument(
        "{} has {} values, but needs a real one for each of the state's {} "
        "points",
        option, given.size(), layout.points());
  }
  const Index parts = layout.complex ? 2 : 1;
  Vector values(layout.size());
  Index filled = 0;
  for (const Range columns : layout.UnmaskedColumns()) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      values[filled++] = given.data()[j / parts];
    }
  }
  return values;
}

}  // namespace orrery
