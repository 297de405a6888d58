#include "core/model/transform.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/status.h"
#include "core/data/array_reader.h"
#include "core/formats/conform.h"
#include "core/linalg/passes.h"

namespace orrery {
namespace {

constexpr const char* kScaleArray = "state_scale";
constexpr double kFullTurn = 2 * std::numbers::pi;

// Radians unless its unit or its size says degrees, and from 0 unless some
// values are below.
absl::StatusOr<Turn> GuessTurn(const Snapshots& data, Index value,
                               const std::string& unit) {
  ASSIGN_OR_RETURN(const Matrix seen,
                   PickValues(data, Range{0, data.rows()}, std::vector{value}));
  const bool degrees = unit.starts_with("deg") || unit == "°" ||
                       (!unit.starts_with("rad") &&
                        seen.cwiseAbs().maxCoeff() > 1.01 * kFullTurn);
  const double period = degrees ? 360 : kFullTurn;
  const double low = seen.minCoeff() < 0 ? -period / 2 : 0;
  if (unit.empty() && seen.maxCoeff() - seen.minCoeff() > 1.01 * period) {
    return InvalidArgument(
        "{} runs from {:g} to {:g}, which is more than one turn of an angle: "
        "wrap "
        "it, or leave it out of `angles`",
        data.layout().DescribeValue(value), seen.minCoeff(), seen.maxCoeff());
  }
  return Turn{low, low + period};
}

absl::StatusOr<std::vector<Angle>> FindAngles(
    const Snapshots& data, const std::vector<std::string>& named) {
  const StateLayout& layout = data.layout();
  if (named.empty() && layout.angles.empty()) return std::vector<Angle>();
  if (layout.shape.size() > 1 || layout.complex)
    return InvalidArgument(
        "`angles` must be real columns of a table, not parts of a field");
  ASSIGN_OR_RETURN(const std::vector<Index> columns,
                   FindColumns(layout, named));
  std::vector<Angle> angles;
  for (Index value = 0; value < layout.size(); ++value) {
    const Index column = layout.PointOf(value);
    const std::string name = layout.names.empty() ? "" : layout.names[column];
    if (layout.angles.contains(name)) {
      angles.push_back({value, layout.angles.at(name)});
    } else if (std::ranges::count(columns, column) > 0) {
      ASSIGN_OR_RETURN(const Turn turn,
                       GuessTurn(data, value, layout.UnitOf(name)));
      angles.push_back({value, turn});
    }
  }
  return angles;
}

class TransformedSource : public Source {
 public:
  TransformedSource(Trajectory given, Transform transform)
      : given_(std::move(given)), transform_(std::move(transform)) {}

  Index rows() const override { return given_.source->rows(); }
  Index cols() const override {
    return given_.source->cols() + std::ssize(transform_.angles());
  }

  absl::Status Read(Range rows, Range cols, MatrixRef out) const override {
    const Blocks blocks(rows, (1 << 17) / this->cols());
    for (Index b = 0; b < blocks.count(); ++b) {
      Matrix states(blocks[b].size(), given_.source->cols());
      RETURN_IF_ERROR(
          given_.source->Read(blocks[b], {0, states.cols()}, states));
      std::vector<double> times;
      if (const Seasons* seasons = transform_.seasons())
        times = seasons->TimesOf(given_.clock, blocks[b]);
      out.middleRows(blocks[b].begin - rows.begin, blocks[b].size()) =
          transform_.Apply(std::move(states), times)
              .middleCols(cols.begin, cols.size());
    }
    return absl::OkStatus();
  }

  const Origin* origin() const override { return given_.source->origin(); }

 private:
  Trajectory given_;
  Transform transform_;
};

}  // namespace

absl::StatusOr<Transform> Transform::Fit(const Snapshots& data,
                                         const TransformOptions& options,
                                         const Progress& progress) {
  Transform transform;
  ASSIGN_OR_RETURN(transform.angles_, FindAngles(data, options.angles));
  if (transform.angles_.empty()) {
    ASSIGN_OR_RETURN(Vector scale,
                     ChooseScale(data, options.scaling, progress));
    transform.scale_ = std::make_shared<const Vector>(std::move(scale));
    return transform;
  }
  RETURN_IF_ERROR(data.CheckFinite({0, data.rows()}));
  if (!Standardizes(options.scaling, data.layout())) return transform;
  ASSIGN_OR_RETURN(Vector scale, ChooseScale(transform.Apply(data),
                                             Scaling::kStandard, progress));
  // A circle stays a circle.
  for (Index sine = data.cols(); const Angle& angle : transform.angles_) {
    scale[angle.value] = scale[sine] =
        std::hypot(scale[angle.value], scale[sine]);
    ++sine;
  }
  transform.scale_ = std::make_shared<const Vector>(std::move(scale));
  return transform;
}

absl::StatusOr<Transform> Transform::WithSeasons(
    const Snapshots& data, const std::vector<Index>& rows,
    Seasonality seasonality, const Progress& progress) const {
  Transform transform = WithoutSeasons();
  if (seasonality == Seasonality::kNone) return transform;
  ASSIGN_OR_RETURN(
      Seasons seasons,
      Seasons::Fit(transform.Apply(data), rows,
                   seasonality == Seasonality::kCycleAndTrend, progress));
  transform.seasons_ = std::make_shared<const Seasons>(std::move(seasons));
  return transform;
}

Transform Transform::WithoutSeasons() const {
  Transform transform = *this;
  transform.seasons_.reset();
  return transform;
}

absl::StatusOr<Transform> Transform::Load(const NamedArrays& arrays,
                                          Index inner_size) {
  ArrayReader reader(arrays);
  Transform transform;
  if (reader.Has(kScaleArray))
    transform.scale_ =
        std::make_shared<const Vector>(reader.Read(kScaleArray, {inner_size}));
  if (reader.Has("angle_values")) {
    const auto values = reader.View<Index>("angle_values", {kAnyLength}).values;
    const Matrix turns = reader.Read("angle_ranges", {std::ssize(values), 2});
    RETURN_IF_ERROR(reader.status());
    for (Index i = 0; i < turns.rows(); ++i) {
      const Angle angle = {values[i], {turns(i, 0), turns(i, 1)}};
      if (angle.value <= (i > 0 ? values[i - 1] : -1) ||
          angle.value >= inner_size - turns.rows() || !(angle.period() > 0)) {
        return InvalidArgument(
            "the array 'angle_values' must rise within the state, and each of "
            "'angle_ranges' too");
      }
      transform.angles_.push_back(angle);
    }
  }
  RETURN_IF_ERROR(reader.status());
  if ((transform.scale().array() < 1e-300).any())
    return InvalidArgument("the array '{}' must be positive", kScaleArray);
  if (reader.Has("season_coefficients")) {
    ASSIGN_OR_RETURN(Seasons seasons, Seasons::Load(arrays, inner_size));
    transform.seasons_ = std::make_shared<const Seasons>(std::move(seasons));
  }
  return transform;
}

const Vector& Transform::scale() const {
  static const Vector kNone;
  return scale_ ? *scale_ : kNone;
}

void Transform::Save(NamedArrays& arrays) const {
  if (scale().size() > 0) arrays[kScaleArray] = ToArray(scale());
  if (seasons_) seasons_->Save(arrays);
  if (angles_.empty()) return;
  std::vector<Index> values;
  Matrix turns(angles_.size(), 2);
  for (const Angle& angle : angles_) {
    turns.row(std::ssize(values)) << angle.turn.low, angle.turn.high;
    values.push_back(angle.value);
  }
  arrays["angle_values"] = ToArray(std::move(values));
  arrays["angle_ranges"] = ToArray(turns);
}

double Transform::gain() const {
  if (!linear()) return HUGE_VAL;
  return scale().size() == 0 ? 1 : scale().maxCoeff();
}

absl::Status Transform::CheckDates(const Snapshots& data) const {
  for (const Trajectory& one : data.trajectories()) {
    if (!seasons_ || (one.clock && one.clock->calendar)) continue;
    return InvalidArgument(
        "the model follows the seasons, but {} has no dates: give the rows "
        "with "
        "their dates, or fit with `seasons=none`",
        one.name.empty() ? "the data" : one.name);
  }
  return absl::OkStatus();
}

std::vector<double> Transform::TimesOf(const Snapshots& data,
                                       Range rows) const {
  std::vector<double> times;
  for (Index row = rows.begin; seasons_ && row < rows.end;) {
    const size_t t = data.TrajectoryOf(row);
    const Range extent = data.extents()[t];
    const Index end = std::min(rows.end, extent.end);
    std::ranges::copy(
        seasons_->TimesOf(data.trajectories()[t].clock,
                          {row - extent.begin, end - extent.begin}),
        back_inserter(times));
    row = end;
  }
  return times;
}

StateLayout Transform::Apply(StateLayout layout) const {
  if (angles_.empty()) return layout;
  for (Index j = std::ssize(layout.names); j < layout.points(); ++j)
    layout.names.push_back(std::to_string(j));
  for (const Angle& angle : angles_) {
    const Index column = layout.PointOf(angle.value);
    layout.names.push_back("sin " + layout.names[column]);
    layout.names[column].insert(0, "cos ");
  }
  layout.shape = {std::ssize(layout.names)};
  layout.axes.clear();
  layout.angles.clear();
  return layout;
}

Snapshots Transform::Apply(const Snapshots& data) const {
  // Processes that each hold a part of the data can scale it where it is.
  if (linear()) return identity() ? data : data.Scaled(scale().cwiseInverse());
  std::vector<Trajectory> trajectories = data.trajectories();
  for (Trajectory& one : trajectories)
    one.source = std::make_shared<TransformedSource>(one, *this);
  return *Snapshots::Create(Apply(data.layout()), std::move(trajectories));
}

Matrix Transform::Apply(Matrix states, std::span<const double> times) const {
  Index sine = states.cols();
  if (!angles_.empty())
    states.conservativeResize(Eigen::NoChange, sine + std::ssize(angles_));
  for (const Angle& angle : angles_) {
    const Eigen::ArrayXd phases =
        states.col(angle.value) * (kFullTurn / angle.period());
    states.col(angle.value) = phases.cos();
    states.col(sine++) = phases.sin();
  }
  if (scale().size() > 0) states.array().rowwise() *= scale().array().inverse();
  if (seasons_ && !times.empty()) states -= seasons_->At(times);
  return states;
}

std::vector<Index> Transform::SourcesOf(std::span<const Index> values,
                                        Index inner_size) const {
  std::vector<Index> sources(values.begin(), values.end());
  for (Index k = std::ssize(angles_); k > 0 && !values.empty(); --k)
    sources.push_back(inner_size - k);
  return sources;
}

Matrix Transform::Invert(Matrix states, std::span<const double> times,
                         std::span<const Index> sources) const {
  if (seasons_ && !times.empty()) states += seasons_->At(times, sources);
  states = Unscale(std::move(states), sources);
  if (angles_.empty()) return states;
  const Index size = states.cols() - std::ssize(angles_);
  for (Index j = 0; j < size; ++j) {
    const auto angle = std::ranges::find(
        angles_, sources.empty() ? j : sources[j], &Angle::value);
    for (Index i = 0; angle != angles_.end() && i < states.rows(); ++i) {
      const double phase =
          std::atan2(states(i, size + (angle - angles_.begin())), states(i, j));
      states(i, j) = angle->Wrap(phase * (angle->period() / kFullTurn));
    }
  }
  return states.leftCols(size);
}

Matrix Transform::Unscale(Matrix differences,
                          std::span<const Index> values) const {
  if (scale().size() > 0)
    differences.array().rowwise() *=
        (values.empty() ? scale() : Vector(scale()(values))).array();
  return differences;
}

Matrix Transform::InvertSpread(Matrix spread) const {
  spread = Unscale(std::move(spread));
  if (angles_.empty()) return spread;
  const Index size = spread.cols() - std::ssize(angles_);
  for (Index sine = size; const Angle& angle : angles_) {
    spread.col(angle.value) =
        (spread.col(angle.value).cwiseAbs2() + spread.col(sine++).cwiseAbs2())
            .cwiseSqrt() *
        (angle.period() / kFullTurn);
  }
  return spread.leftCols(size);
}

Metric Transform::MetricFor(const Extent& inner) const {
  Metric metric = {
      {}, angles_, seasons_ ? seasons_->extent.spread : inner.spread};
  if (scale().size() == 0 && angles_.empty()) return metric;
  const Index size = inner.mean.size() - std::ssize(angles_);
  metric.weights = scale().size() == 0
                       ? Vector::Ones(size)
                       : Vector(scale().head(size).cwiseInverse());
  for (const Angle& angle : angles_)
    metric.weights[angle.value] *= kFullTurn / angle.period();
  return metric;
}

}  // namespace orrery
