// Runs of a network model beside the data.

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/cnm/path.h"
#include "core/data/select.h"
#include "core/evaluate/statistics.h"
#include "core/linalg/blas.h"
#include "fmt/format.h"
#include "server/families/cnm/views.h"

namespace orrery::report {
namespace {

// Long-run statistics take this many states at most, and read this many values.
constexpr Index kMostRunStates = 60'000;
constexpr Index kMostValuesRead = Index{1} << 28;
constexpr Index kMostLags = 400;

class CnmRunPainter {
 public:
  CnmRunPainter(const CnmScene& scene, Section& section)
      : scene_(scene),
        process_(scene.process),
        model_(process_.model()),
        canvas_(scene.canvas),
        clock_(canvas_.clock),
        section_(section) {
    // Decoding and placing are both affine, so they join into one small map.
    const Frame& frame = canvas_.sample.frame;
    const Index width = process_.coordinates().cols();
    origin_ = frame.Place(process_.Decode(Matrix::Zero(1, width)));
    map_ = frame.Place(
        process_.Decode(model_.spread * Matrix::Identity(width, width)));
    map_ = (map_.rowwise() - origin_) / model_.spread;
  }

  absl::Status Paint() {
    ASSIGN_OR_RETURN(const Piece piece, canvas_.Truth());
    RETURN_IF_ERROR(PaintPath(piece));
    PaintShares();
    return PaintAutocorrelation(piece.stride());
  }

 private:
  // The visits of the truth up to that row.
  absl::StatusOr<std::vector<Index>> HistoryAt(Index row) const {
    const Index rows = cnm::HistoryRows(model_.visits(), model_.order);
    if (canvas_.data) {
      const Snapshots before = RowsEndingAt(*canvas_.data, row, rows);
      ASSIGN_OR_RETURN(const Matrix states, before.Read({0, before.rows()}));
      return process_.VisitsOf(states);
    }
    row = std::clamp(row, scene_.trajectory.begin, scene_.trajectory.end - 1);
    const Range before = {std::max(scene_.trajectory.begin, row + 1 - rows),
                          row + 1};
    const std::vector<Index> labels(model_.labels.begin() + before.begin,
                                    model_.labels.begin() + before.end);
    return process_.VisitsOf(process_.centroids()(
        cnm::MergeVisits(labels, {{0, before.size()}}).clusters, Eigen::all));
  }

  // One run in the sample's coordinates (states, D), `stride` rows apart.
  Matrix Run(std::span<const Index> history, Index states, Index stride) const {
    cnm::Path path(
        process_, history,
        {.step = static_cast<double>(stride), .seed = canvas_.request.seed()});
    Matrix points(states, origin_.size());
    constexpr Index kBlock = 1024;
    for (Index first = 0; first < states; first += kBlock) {
      const Index rows = std::min(kBlock, states - first);
      points.middleRows(first, rows) =
          Times(path.Advance(rows), map_).rowwise() + origin_;
    }
    return points;
  }

  absl::Status PaintPath(const Piece& piece) {
    ASSIGN_OR_RETURN(const std::vector<Index> history,
                     HistoryAt(piece.rows[0]));
    const Index stride = std::min(piece.stride(), std::ssize(model_.labels));
    const Matrix run = Run(history, piece.points.rows() - 1, stride);
    const auto [times, axis, names] = canvas_.TimesInTruth(piece.rows);
    View view = {
        .title = "A path beside the truth",
        .caption = fmt::format(
            "One random run that starts where a piece of {} does. In a chaotic "
            "system they part, but should go on looking alike.",
            canvas_.TruthName()),
        .wide = true};
    for (Index j = 0; j < run.cols(); ++j) {
      view.panels.push_back({.x = axis,
                             .y = canvas_.CoordinateAxis(j),
                             .traces = {{.name = "truth",
                                         .x = times,
                                         .y = ToNumbers(piece.points.col(j)),
                                         .color = kInk},
                                        {.name = "model",
                                         .x = {times.begin() + 1, times.end()},
                                         .y = ToNumbers(run.col(j)),
                                         .color = 1}}});
    }
    section_.views.push_back(std::move(view));
    return absl::OkStatus();
  }

  void PaintShares() {
    Vector spent = Vector::Zero(model_.clusters());
    cnm::Walk walk(process_, std::vector{process_.first_cluster()},
                   Random(canvas_.request.seed()));
    const auto length = static_cast<double>(model_.labels.size());
    while (walk.visit().time < length && !walk.visit().dead_end) {
      const cnm::Visit left = walk.visit();
      walk.Advance();
      const double half = (walk.visit().time - left.time) / 2;
      spent[left.cluster] += half;
      spent[walk.visit().cluster] += half;
    }
    spent[walk.visit().cluster] += std::max(0.0, length - walk.visit().time);
    spent /= spent.sum();
    const Numbers positions = Sequence(std::ssize(scene_.shown));
    section_.views.push_back(
        {"Cluster shares",
         "The share of the time in each cluster: in the training data, and in "
         "one run that is as long." +
             scene_.selection,
         {{.x = {.title = "cluster", .labels = scene_.shown_names},
           .y = {"share of the time"},
           .traces = {{.kind = Trace::kBars,
                       .name = "data",
                       .x = positions,
                       .y = ToNumbers(Vector(scene_.shares(scene_.shown))),
                       .color = kGrey},
                      {.kind = Trace::kPoints,
                       .name = "model",
                       .x = positions,
                       .y = ToNumbers(Vector(spent(scene_.shown))),
                       .color = 1}}}}});
  }

  absl::Status PaintAutocorrelation(Index stride) {
    const Range whole =
        canvas_.data ? canvas_.data->Longest() : scene_.trajectory;
    const Index most = std::min(
        kMostRunStates, canvas_.data
                            ? kMostLags + kMostValuesRead / model_.state_size()
                            : kMostRunStates);
    stride = std::min(stride, std::ssize(model_.labels));
    std::vector<Index> rows;
    for (Index row = whole.begin; row < whole.end && std::ssize(rows) < most;
         row += stride) {
      rows.push_back(canvas_.data ? row : model_.labels[row]);
    }
    ASSIGN_OR_RETURN(const Matrix truth,
                     canvas_.data
                         ? canvas_.sample.frame.Place(*canvas_.data, rows)
                         : Matrix(scene_.nodes(rows, Eigen::all)));
    const Index lags = std::min(kMostLags, truth.rows() / 3);
    if (lags < 2) return absl::OkStatus();
    const Matrix run =
        Run(std::vector{process_.first_cluster()}, truth.rows(), stride);
    const Numbers times =
        Sequence(lags, 0, static_cast<double>(stride) * clock_.row);
    section_.views.push_back(
        {.title = "Autocorrelation",
         .caption = fmt::format(
             "Of {}, and of one run that is as long, in the leading POD "
             "coordinates.",
             canvas_.data ? "the given data"
                          : "the centroids that the training data visits"),
         .panels = {{.x = clock_.AxisFor("lag"),
                     .y = {"autocorrelation"},
                     .traces = {{.name = "data",
                                 .x = times,
                                 .y = ToNumbers(Autocorrelation(truth, lags)),
                                 .color = kInk},
                                {.name = "model",
                                 .x = times,
                                 .y = ToNumbers(Autocorrelation(run, lags)),
                                 .color = 1,
                                 .compared = true}}}},
         .comparison = "Of one long run of each model."});
    return absl::OkStatus();
  }

  const CnmScene& scene_;
  const cnm::Process& process_;
  const cnm::Model& model_;
  const Canvas& canvas_;
  const Clock& clock_;
  Section& section_;
  // From the process's coordinates to the sample's: (W, D) and (D).
  Matrix map_;
  Vector origin_;
};

}  // namespace

absl::Status DrawCnmRuns(const CnmScene& scene, Section& section) {
  return CnmRunPainter(scene, section).Paint();
}

}  // namespace orrery::report
