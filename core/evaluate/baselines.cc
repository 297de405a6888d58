#include "core/evaluate/scores.h"

namespace orrery {
namespace {

// A member is a whole state that stays where it starts.
class Standstill : public Rom {
 public:
  Standstill(Extent extent, bool at_mean)
      : extent_(std::move(extent)), at_mean_(at_mean) {}

  Signature signature() const override {
    return {.extent = extent_, .still = true};
  }

  absl::StatusOr<Starts> Encode(ConstMatrixRef states,
                                Index count) const override {
    return Starts{{at_mean_ ? Matrix(extent_.mean.replicate(count, 1))
                            : Matrix(states.bottomRows(count)),
                   std::vector<Index>(count)}};
  }

  absl::Status Step(Members& /*members*/, Index most,
                    const Progress& /*progress*/,
                    StepReport& report) const override {
    report.steps = most;
    return absl::OkStatus();
  }

  Matrix Decode(const Members& members,
                std::span<const Index> values) const override {
    if (values.empty()) return members.latent;
    return members.latent(Eigen::all, values);
  }

  absl::StatusOr<Projection> Project(ConstMatrixRef states,
                                     const Snapshots& /*data*/,
                                     Range rows) const override {
    return Projection{{}, Encode(states, rows.size())->members.latent};
  }

 private:
  Extent extent_;
  bool at_mean_;
};

// A baseline that looks further back than this costs more than it tells.
constexpr Index kLongestPeriod = 2000;
constexpr Index kMostPeriodValues = 1 << 18;

// The shortest cycle of the calendar that is a whole number of rows, and its
// name.
std::optional<std::pair<Index, const char*>> FindPeriod(const Snapshots& data) {
  const StateLayout& layout = data.layout();
  const double step = layout.step() * SecondsIn(layout.time_unit).value_or(0);
  for (const auto& [seconds, name] :
       {std::pair(kSecondsInADay, "the same time yesterday"),
        {7 * kSecondsInADay, "the same day last week"},
        {12 * kSecondsInAMonth, "the same time last year"}}) {
    const double rows = seconds / step;
    if (!(rows > 1.5 && rows < kLongestPeriod) ||
        std::abs(rows / std::round(rows) - 1) > 0.02)
      continue;
    const Index period = std::llround(rows);
    if (2 * period > data.Longest().size() ||
        period * data.cols() > kMostPeriodValues)
      break;
    return std::pair(period, name);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Baseline> Baselines(const Model& model, const Snapshots& data) {
  const Transform plain = model.transform().WithoutSeasons();
  const Extent& inner = model.inner_signature().extent;
  const Extent extent = model.transform().PlainExtent(inner);
  std::vector<Baseline> all = {
      {"nothing changes",
       Model(std::make_shared<Standstill>(extent, false), plain)},
      {"always the mean",
       Model(std::make_shared<Standstill>(extent, true), plain)}};
  if (const auto period = FindPeriod(data)) {
    all.push_back({period->second,
                   Model(MakeRom(std::make_shared<Autoregression>(
                             Autoregression::Repeating(period->first, extent))),
                         plain)});
  }
  if (model.transform().seasons() != nullptr) {
    all.push_back(
        {"the usual for the date",
         Model(std::make_shared<Standstill>(inner, true), model.transform())});
  }
  if (const auto& fitted = model.record().baseline)
    all.push_back({kAutoregressionName, Model(MakeRom(fitted), plain)});
  return all;
}

}  // namespace orrery
