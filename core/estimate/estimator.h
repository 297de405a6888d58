// The whole state from a few sensors, in the user's units.
//
//   auto space = Space::Create(model);
//   auto estimator = Estimator::Start(*space, {.values = {3, 17}});
//   estimator->Follow(readings, {}, [](const Estimates& rows) { ... });

#ifndef ORRERY_CORE_ESTIMATE_ESTIMATOR_H_
#define ORRERY_CORE_ESTIMATE_ESTIMATOR_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/estimate/filter.h"

namespace orrery::estimate {

struct EstimateOptions {
  // What each of p sensors reads, among the state's N values.
  std::vector<Index> values;
  // (p): the standard deviation of each one's noise. Empty to find it.
  Vector noise = {};
  // Whether the rows are to have their `spread`.
  bool with_spread = false;
  FilterOptions filter = {};
};

// Some consecutive rows.
struct Estimates {
  // (rows, N): the states, and the standard deviations of their errors.
  Matrix states;
  Matrix spread;
  // (rows, q): the same for the parameters.
  Matrix parameters;
  Matrix parameter_spread;
  MatrixOf<uint8_t> lost;     // (rows, 1): see Outcome.
  MatrixOf<uint8_t> ignored;  // (rows, p): the readings that were left out.
};

// Over the rows since Start or Resume.
struct EstimateReport {
  Index rows = 0;
  Index lost_rows = 0;
  Index first_lost_row = 0;
  // (p): the readings of each sensor while it kept track, those of them that
  // were left out, and those that were far off too.
  Eigen::ArrayX<Index> readings;
  Eigen::ArrayX<Index> ignored;
  Eigen::ArrayX<Index> refuted;
  // (p): each one's noise, as given or as found.
  Vector noise;
  // The sensors that disagree with the rest.
  std::vector<Index> flagged = {};
  std::vector<std::string> warnings = {};
};

// The space must outlive it. Its memory does not grow with the rows.
class Estimator {
 public:
  using Take = std::function<absl::Status(const Estimates&)>;

  static absl::StatusOr<Estimator> Start(const Space& space,
                                         EstimateOptions options);
  // Goes on where Save found one, with the same sensors or others.
  static absl::StatusOr<Estimator> Resume(const Space& space,
                                          const NamedArrays& saved,
                                          EstimateOptions options);
  NamedArrays Save() const;

  // Passes that many steps without readings.
  absl::Status Skip(Index steps, const Progress& progress);
  // `readings` is one trajectory of p values, with NaN where there is none, and
  // any inputs. It has a row for each step of the model.
  absl::Status Follow(const Snapshots& readings, const Progress& progress,
                      const Take& take);
  // The `steps` after those, for which a model with inputs needs one series.
  // The estimator itself stays where it is.
  absl::Status Forecast(Index steps, const std::vector<Trajectory>& inputs,
                        const Progress& progress, const Take& take);

  // Since the first reading of all.
  Index rows() const { return filter_.rows(); }
  Index members() const { return filter_.members(); }
  EstimateReport Report() const;

 private:
  // One of the values that the family sees, and where its readings come from.
  // An angle has two.
  struct Channel {
    Index sensor = 0;
    const Angle* angle = nullptr;
    bool sine = false;
    double factor = 1;  // From the user's units, or from a cosine's.
  };

  Estimator(const Space& space, EstimateOptions options, Filter filter);
  static absl::Status Check(const Space& space, const EstimateOptions& options);

  // The time of that row, counted from the first of all, if there are seasons.
  std::vector<double> TimeOf(Index row) const;
  absl::Status SetClock(const Snapshots& readings);
  // The channels' readings at that row.
  Vector Convert(const Vector& readings, Index row) const;
  // Takes `filter` through the first `rows` of any `readings`.
  absl::Status Run(
      Filter& filter, const Snapshots* readings, Index rows,
      const std::vector<Trajectory>& inputs, const Progress& progress,
      const std::function<absl::Status(Outcome, Vector)>& visit) const;
  // Sets row `at` of the estimates, from a row's belief and its readings.
  void Describe(const Belief& belief, const Outcome& outcome,
                const Vector& readings, Index row, Index at,
                Estimates& out) const;
  void Count(const Outcome& outcome, const Vector& readings);
  absl::Status Send(Filter& filter, const Snapshots* readings, Index rows,
                    const std::vector<Trajectory>& inputs,
                    const Progress& progress, const Take& take);

  const Space* space_;
  EstimateOptions options_;
  Filter filter_;
  std::vector<Channel> channels_;
  std::vector<Index> inner_values_;  // Of each channel.
  double first_time_ = 0;
  EstimateReport report_;
};

}  // namespace orrery::estimate

#endif  // ORRERY_CORE_ESTIMATE_ESTIMATOR_H_
