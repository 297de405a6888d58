#include "server/service/scaling.h"

#include <cmath>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/linalg/passes.h"
#include "server/service/scaled_model.h"

namespace orrery {
namespace {

constexpr const char* kStandard = "standard";
constexpr const char* kScaleArray = "state_scale";
// The spread of the training data, in its own units.
constexpr const char* kSpreadArray = "state_spread";

// The variance over time of each value: (N).
absl::StatusOr<Vector> Variances(const Snapshots& data,
                                 const Progress& progress) {
  // Sums about the first row lose nothing to a large mean.
  ASSIGN_OR_RETURN(const Vector origin, data.Read({0, 1}));
  ASSIGN_OR_RETURN(Matrix means, CenteredRows(data, Range{0, data.rows()},
                                              origin, progress, "scaling")
                                     .ColumnSums());
  if (!means.allFinite()) {
    RETURN_IF_ERROR(CheckAllFinite(data));
    return InvalidArgument(
        "the data is too large to scale: its squares overflow");
  }
  means /= static_cast<double>(data.rows());
  const Vector variances = means.row(1) - means.row(0).cwiseAbs2();
  // What varies only in its last digits is constant.
  return (variances.array() > (1e-15 * origin).array().square())
      .select(variances, 0);
}

// Where the values of each named column or variable end, or of each point.
std::vector<Index> GroupEnds(const StateLayout& layout) {
  const Index each =
      layout.names.empty() ? 1 : layout.points() / layout.shape[0];
  std::vector<Index> ends;
  auto masked = layout.masked.begin();
  for (Index end = each; end <= layout.points(); end += each) {
    while (masked != layout.masked.end() && *masked < end) ++masked;
    ends.push_back((end - (masked - layout.masked.begin())) *
                   (layout.complex ? 2 : 1));
  }
  return ends;
}

// The deviation of each value's group, or 1 if that is constant: (N).
Vector StandardScale(Vector variances, const StateLayout& layout) {
  Index begin = 0;
  for (const Index end : GroupEnds(layout)) {
    if (end == begin) continue;
    auto group = variances.segment(begin, end - begin);
    const double deviation = std::sqrt(group.mean());
    group.setConstant(deviation > 0 ? deviation : 1);
    begin = end;
  }
  return variances;
}

}  // namespace

absl::Status CheckScale(const std::string& scale) {
  if (scale.empty() || scale == "none" || scale == kStandard)
    return absl::OkStatus();
  return InvalidArgument("scale is '{}', but must be none or standard", scale);
}

absl::StatusOr<FittedModel> FitScaled(const Family& family,
                                      const FitInput& input,
                                      const Progress& progress) {
  if (input.request.scale() != kStandard) return family.Fit(input, progress);
  ASSIGN_OR_RETURN(const Vector variances, Variances(input.data, progress));
  const Vector scale = StandardScale(variances, input.data.layout());
  FitInput scaled = input;
  scaled.data = input.data.Scaled(scale.cwiseInverse());
  ASSIGN_OR_RETURN(FittedModel fitted, family.Fit(scaled, progress));
  fitted.metadata.set_scale(kStandard);
  fitted.arrays[kScaleArray] = ToArray(scale);
  fitted.arrays[kSpreadArray] = {{}, std::vector{std::sqrt(variances.sum())}};
  return fitted;
}

absl::StatusOr<v1::SweepResult> SweepScaled(const Family& family,
                                            FitInput input,
                                            std::optional<Snapshots> test,
                                            const v1::SweepRequest& request,
                                            const Progress& progress) {
  if (input.request.scale() == kStandard) {
    ASSIGN_OR_RETURN(const Vector variances, Variances(input.data, progress));
    const Vector inverse =
        StandardScale(variances, input.data.layout()).cwiseInverse();
    input.data = input.data.Scaled(inverse);
    if (test) test = test->Scaled(inverse);
  }
  return family.Sweep(input, test, request, progress);
}

absl::StatusOr<std::unique_ptr<const LoadedModel>> InUsersUnits(
    std::unique_ptr<const LoadedModel> model, const v1::Model& metadata,
    const NamedArrays& arrays) {
  RETURN_IF_ERROR(CheckScale(metadata.scale()));
  if (metadata.scale() != kStandard) return model;
  const Index size = model->state_size();
  ASSIGN_OR_RETURN(const ArrayView<double> stored,
                   FindArray<double>(arrays, kScaleArray, {size}));
  Vector scale = Eigen::Map<const Vector>(stored.values.data(), size);
  if (!(scale.minCoeff() > 1e-300)) {
    return InvalidArgument("the array '{}' must be positive", kScaleArray);
  }
  ASSIGN_OR_RETURN(const ArrayView<double> spread,
                   FindArray<double>(arrays, kSpreadArray, {}));
  return WithScale(std::move(model), std::move(scale), spread.values[0]);
}

}  // namespace orrery
