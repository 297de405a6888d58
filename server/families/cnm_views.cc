#include "server/families/cnm_views.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/cnm/markov.h"
#include "core/cnm/path.h"
#include "core/data/select.h"
#include "core/linalg/blas.h"
#include "core/metrics/statistics.h"
#include "fmt/format.h"

namespace orrery {
namespace report {
namespace {

constexpr Index kMostClustersDrawn = 120;
constexpr Index kMostEdges = 500;
// Long-run statistics take this many states at most, and read this many values.
constexpr Index kMostRunStates = 60'000;
constexpr Index kMostValuesRead = Index{1} << 28;
constexpr Index kMostLags = 400;
constexpr Index kRelaxationColumns = 150;

// Q and T of order 1, and how often each jump occurs: (K, K).
struct FirstOrder {
  explicit FirstOrder(const cnm::Process& process) {
    const Index clusters = process.model().clusters();
    counts = probabilities = rows = Matrix::Zero(clusters, clusters);
    const cnm::Network& network = process.network();
    for (Index k = 0; k < clusters; ++k) {
      const cnm::Network::History history = network.Extend({}, k, 1);
      if (history.length == 0) continue;
      for (const cnm::Jump& jump : network.JumpsFrom(history)) {
        counts(k, jump.next) = jump.count;
        probabilities(k, jump.next) = jump.probability;
        rows(k, jump.next) = jump.time;
      }
    }
  }

  Matrix counts;
  Matrix probabilities;
  Matrix rows;
};

class CnmPainter {
 public:
  // The process stands for the model's `trajectory`.
  CnmPainter(const cnm::Process& process, Range trajectory,
             const Canvas& canvas, Section& section)
      : process_(process),
        model_(process.model()),
        trajectory_(trajectory),
        canvas_(canvas),
        clock_(canvas.clock),
        section_(section),
        jumps_(process),
        shares_(SharesOf(model_.labels, model_.clusters())),
        shown_(Largest(shares_, kMostClustersDrawn)) {
    std::ranges::sort(shown_);
    for (const Index name : model_.names)
      names_.push_back(std::to_string(name));
    for (const Index k : shown_) shown_names_.push_back(names_[k]);
    if (!canvas.sample.empty()) PlaceProcess(canvas.sample.frame);
  }

  absl::Status Paint() {
    const v1::CnmModel& found = canvas_.metadata.cnm();
    section_.facts.insert(
        section_.facts.end(),
        {{"clusters", std::to_string(model_.clusters())},
         {"order", std::to_string(model_.order)},
         {"distortion", Figure(found.distortion())},
         {"error of the centroids", Percent(found.representation_error())},
         {"histories with one successor",
          Percent(found.single_successor_share())}});
    for (const Index dimensions : canvas_.Spaces()) PaintNetwork(dimensions);
    PaintMatrices();
    if (!canvas_.sample.empty()) {
      ASSIGN_OR_RETURN(const Piece piece, canvas_.Truth());
      RETURN_IF_ERROR(PaintPath(piece));
      PaintShares();
      RETURN_IF_ERROR(PaintAutocorrelation(piece.stride()));
    }
    RETURN_IF_ERROR(PaintRelaxation());
    section_.Add(DrawCentroids(canvas_, "cluster", process_.centroids(), names_,
                               shares_));
    return absl::OkStatus();
  }

 private:
  // Decoding and placing are both affine, so they join into one small map.
  void PlaceProcess(const Frame& frame) {
    nodes_ = frame.Place(process_.centroids());
    const Index width = process_.coordinates().cols();
    origin_ = frame.Place(process_.Decode(Matrix::Zero(1, width)));
    map_ = frame.Place(
        process_.Decode(model_.spread * Matrix::Identity(width, width)));
    map_ = (map_.rowwise() - origin_) / model_.spread;
  }

  std::string Selection() const {
    if (std::ssize(shown_) == model_.clusters()) return "";
    return fmt::format(" These are the {} largest of {} clusters.",
                       shown_.size(), model_.clusters());
  }

  void PaintNetwork(Index dimensions) {
    const Index clusters = model_.clusters();
    std::vector<Index> ends;
    Trace edges = {.kind = Trace::kEdges, .color = 0};
    for (const Index cell :
         Largest(jumps_.counts.reshaped<Eigen::RowMajor>().transpose(),
                 kMostEdges)) {
      const double probability = jumps_.probabilities.data()[cell];
      if (probability == 0) break;
      ends.insert(ends.end(), {cell / clusters, cell % clusters});
      edges.sizes.push_back(probability);
    }
    std::vector<Index> all(canvas_.sample.rows.size());
    std::iota(all.begin(), all.end(), 0);
    Panel panel = canvas_.Space(dimensions);
    panel.traces = {
        canvas_.Cloud({.kind = Trace::kPoints,
                       .name = "snapshots",
                       .color = kGrey,
                       .style = Trace::kFaint},
                      all, dimensions),
        canvas_.Placed(edges, nodes_(ends, Eigen::all), dimensions),
        canvas_.Placed(
            {.kind = Trace::kNodes,
             .name = "centroids",
             .color = 1,
             .sizes = ToNumbers(Vector(shares_ / shares_.maxCoeff())),
             .labels = names_},
            nodes_, dimensions)};
    std::string caption =
        "The centroids over the training data, sized by their share of the "
        "time. The likelier a jump, the heavier its line.";
    if (std::ssize(edges.sizes) == kMostEdges)
      caption +=
          fmt::format(" Only the {} most frequent are drawn.", kMostEdges);
    section_.views.push_back(
        {dimensions == 2 ? "Network" : "Network in 3-D",
         dimensions == 2
             ? caption
             : "The same with the third coordinate. Drag to turn it.",
         {std::move(panel)}});
  }

  void PaintMatrices() {
    const std::string scope =
        (model_.order > 1
             ? fmt::format(" This is order 1; runs look back {} visits.",
                           model_.order)
             : "") +
        Selection();
    section_.Add(
        {DrawTransitions({"Transition probabilities Q",
                          "The chance of each next cluster. Blank cells never "
                          "occur." +
                              scope},
                         "cluster", shown_names_,
                         jumps_.probabilities(shown_, shown_), "probability"),
         DrawTransitions({"Transition times T",
                          "The mean time from the middle of one visit to the "
                          "middle of the next." +
                              scope},
                         "cluster", shown_names_,
                         jumps_.rows(shown_, shown_) * clock_.row,
                         clock_.AxisFor("time").title)});
  }

  // The visits of the truth up to that row.
  absl::StatusOr<std::vector<Index>> HistoryAt(Index row) const {
    const Index rows = cnm::HistoryRows(model_.visits(), model_.order);
    if (canvas_.data) {
      const Snapshots before = RowsEndingAt(*canvas_.data, row, rows);
      ASSIGN_OR_RETURN(const Matrix states, before.Read({0, before.rows()}));
      return process_.VisitsOf(states);
    }
    row = std::clamp(row, trajectory_.begin, trajectory_.end - 1);
    const Range before = {std::max(trajectory_.begin, row + 1 - rows), row + 1};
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
    const Numbers times = clock_.TimesOf(piece.rows, piece.rows[0]);
    View view = {
        .title = "A path beside the truth",
        .caption = fmt::format(
            "One random run that starts where a piece of {} does. In a chaotic "
            "system they part, but should go on looking alike.",
            canvas_.TruthName()),
        .wide = true};
    for (Index j = 0; j < run.cols(); ++j) {
      view.panels.push_back({.x = clock_.AxisFor("time"),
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
    const Numbers positions = Sequence(std::ssize(shown_));
    section_.views.push_back(
        {"Cluster shares",
         "The share of the time in each cluster: in the training data, and in "
         "one run that is as long." +
             Selection(),
         {{.x = {.title = "cluster", .labels = shown_names_},
           .y = {"share of the time"},
           .traces = {{.kind = Trace::kBars,
                       .name = "data",
                       .x = positions,
                       .y = ToNumbers(Vector(shares_(shown_))),
                       .color = kGrey},
                      {.kind = Trace::kPoints,
                       .name = "model",
                       .x = positions,
                       .y = ToNumbers(Vector(spent(shown_))),
                       .color = 1}}}}});
  }

  absl::Status PaintAutocorrelation(Index stride) {
    const Range whole = canvas_.data ? std::ranges::max(canvas_.data->extents(),
                                                        {}, &Range::size)
                                     : trajectory_;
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
                         : Matrix(nodes_(rows, Eigen::all)));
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

  absl::Status PaintRelaxation() {
    const v1::CnmMarkov& found = canvas_.metadata.cnm().markov();
    const Index clusters = model_.clusters();
    if (clusters < 2 || found.stationary_distribution_size() != clusters ||
        found.time_scales().empty()) {
      return absl::OkStatus();
    }
    const Vector stationary =
        Vector::Map(found.stationary_distribution().data(), clusters);
    const double step = static_cast<double>(model_.lag) * model_.dt;
    const double affordable =
        std::min(4e9 / static_cast<double>(clusters * clusters),
                 static_cast<double>(model_.labels.size()));
    const auto steps = static_cast<Index>(
        std::fmax(12, std::fmin(4 * found.time_scales(0) / step, affordable)));
    const Index every = 1 + steps / kRelaxationColumns;
    const Matrix markov = cnm::MarkovMatrix(model_.labels, model_.trajectories,
                                            clusters, model_.lag);
    Matrix later(steps / every + 1, clusters);
    later.row(0) = Vector::Unit(clusters, process_.first_cluster());
    for (Index i = 1; i < later.rows(); ++i) {
      RETURN_IF_ERROR(canvas_.progress.Report("drawing", 0));
      later.row(i) = cnm::EvolveProbabilities(markov, later.row(i - 1), every)
                         .bottomRows(1);
    }
    const Numbers times = Sequence(
        later.rows(), 0, static_cast<double>(every) * step * clock_.factor);
    const Matrix cells = later(Eigen::all, shown_).transpose();
    Numbers distances;
    for (const auto row : later.rowwise())
      distances.push_back(TotalVariation(row, stationary));
    section_.Add(
        {{.title = "Markov model",
          .caption = fmt::format(
              "The probability of each cluster after a start in cluster {}. "
              "The colours stop at three times the largest stationary one.{}",
              names_[process_.first_cluster()], Selection()),
          .panels = {{.x = clock_.AxisFor("time"),
                      .y = {.title = "cluster", .labels = shown_names_},
                      .traces = {{.kind = Trace::kImage,
                                  .x = times,
                                  .y = Sequence(cells.rows()),
                                  .values = {cells.data(),
                                             cells.data() + cells.size()}}}}},
          .scales = {{"probability", 0,
                      std::min(1.0, 3 * stationary.maxCoeff())}}},
         {.title = "Relaxation to the stationary state",
          .caption = fmt::format(
              "How far those probabilities are from where they settle. The "
              "slowest time scale is {}.",
              clock_.Describe(found.time_scales(0) * clock_.factor)),
          .panels =
              {{.x = clock_.AxisFor("time"),
                .y = {"total variation", true},
                .traces = {{.x = times, .y = distances, .compared = true}}}},
          .comparison = "How fast each Markov model forgets its start."}});
    return absl::OkStatus();
  }

  const cnm::Process& process_;
  const cnm::Model& model_;
  Range trajectory_;
  const Canvas& canvas_;
  const Clock& clock_;
  Section& section_;
  FirstOrder jumps_;
  Vector shares_;             // (K)
  std::vector<Index> shown_;  // Rising.
  Texts names_;               // (K)
  Texts shown_names_;
  Matrix nodes_;  // (K, D): the centroids in the sample's coordinates.
  // From the process's coordinates to those: (W, D) and (D).
  Matrix map_;
  Vector origin_;
};

}  // namespace
}  // namespace report

absl::Status DrawCnm(const cnm::Model& model, const report::Canvas& canvas,
                     report::Section& section) {
  // The sample's piece is of the longest trajectory.
  const auto longest =
      std::ranges::max_element(model.trajectories, {}, &Range::size);
  std::optional<double> parameter;
  if (!model.parameters.empty()) {
    parameter = canvas.data && canvas.request.has_parameter()
                    ? canvas.request.parameter()
                    : model.parameters[longest - model.trajectories.begin()];
    section.facts.emplace_back("drawn at parameter",
                               report::Figure(*parameter));
  }
  ASSIGN_OR_RETURN(const cnm::Process process,
                   cnm::Process::Create(model, parameter));
  return report::CnmPainter(process, *longest, canvas, section).Paint();
}

}  // namespace orrery
