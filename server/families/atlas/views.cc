#include "server/families/atlas/views.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/report/global_basis.h"
#include "fmt/format.h"
#include "proto/wire/tensor.h"

namespace orrery {
namespace report {
namespace {

constexpr Index kChartsWithModes = 3;
constexpr Index kModesOfAChart = 4;
constexpr Index kMostSwitchesDrawn = 80;
constexpr Index kMostChartsDrawn = 200;
constexpr const char* kOverlapCaveat =
    " Where charts overlap, a mode's variance counts the neighbours' snapshots "
    "too, which lifts the local curve.";
constexpr int kLocalColor = 0;
constexpr int kGlobalColor = 1;

// What is left after 0, 1, ... of the modes, which together leave `floor`.
Numbers LeftAfter(const Vector& energies, double floor) {
  Numbers left(energies.size() + 1, floor);
  for (Index j = energies.size(); j-- > 0;) left[j] = left[j + 1] + energies[j];
  return left;
}

class AtlasPainter {
 public:
  AtlasPainter(const atlas::Model& model, const Canvas& canvas,
               Section& section)
      : model_(model),
        geometry_(model.geometry),
        found_(canvas.metadata.atlas()),
        canvas_(canvas),
        section_(section),
        shares_(ChartShares(model)),
        variance_(found_.global_error() +
                  model.envelope.global_deviations.squaredNorm()) {
    for (Index k = 0; k < geometry_.clusters(); ++k)
      names_.push_back(std::to_string(k));
  }

  absl::Status Paint() {
    ListFacts();
    for (const Index dimensions : canvas_.Spaces()) PaintPartition(dimensions);
    PaintSpectrum();
    PaintResidual();
    section_.Add(
        DrawCentroids(canvas_, "chart", geometry_.centroids, names_, shares_));
    PaintModes();
    if (geometry_.clusters() > 1) {
      PaintActiveChart();
      PaintSwitches();
    }
    if (canvas_.sample.empty()) return absl::OkStatus();
    return PaintReconstruction();
  }

 private:
  bool curved() const { return !geometry_.curvatures.empty(); }

  void ListFacts() {
    const v1::AtlasOptions& asked = found_.options();
    auto& facts = section_.facts;
    facts.emplace_back("charts", std::to_string(geometry_.clusters()));
    facts.emplace_back("rank", std::to_string(geometry_.rank()));
    facts.emplace_back("dynamics",
                       asked.dynamics().empty() ? "learned" : asked.dynamics());
    if (const std::string& form = found_.selection().chosen().form();
        !form.empty())
      facts.emplace_back("form", form);
    facts.emplace_back("k-means",
                       asked.kmeans().empty() ? "full" : asked.kmeans());
    if (!asked.cluster_space().empty())
      facts.emplace_back("cluster space", asked.cluster_space());
    facts.emplace_back("overlap",
                       Figure(asked.has_overlap() ? asked.overlap() : 1));
    if (curved()) facts.emplace_back("curved", "yes");
    facts.emplace_back("distortion", Figure(found_.distortion()));
    facts.emplace_back(
        curved() ? "error of the charts if flat" : "error of the charts",
        Percent(std::sqrt(found_.local_error() / variance_)));
    facts.emplace_back("error of one global basis",
                       Percent(std::sqrt(found_.global_error() / variance_)));
  }

  void PaintPartition(Index dimensions) {
    const Sample& sample = canvas_.sample;
    std::vector<std::vector<Index>> members(geometry_.clusters());
    for (Index i = 0; i < std::ssize(sample.rows); ++i) {
      const Index row = sample.rows[i];
      if (row < std::ssize(model_.labels) && model_.labels[row] >= 0)
        members[model_.labels[row]].push_back(i);
    }
    Panel panel = canvas_.Space(dimensions);
    for (int k = 0; k < geometry_.clusters(); ++k) {
      if (members[k].empty()) continue;
      panel.traces.push_back(canvas_.Cloud({.kind = Trace::kPoints, .color = k},
                                           members[k], dimensions));
    }
    if (sample.frame.dimensions() > 1) {
      const Matrix& path = sample.piece.points;
      panel.traces.push_back(canvas_.Placed(
          {.name = "a piece of trajectory",
           .color = kInk,
           .style = Trace::kFaint},
          path.topRows(std::min<Index>(path.rows(), 40 + path.rows() / 4)),
          dimensions));
    }
    const Matrix centroids = sample.frame.Place(geometry_.centroids);
    for (const Index k : Largest(shares_, kMostChartsDrawn)) {
      panel.traces.push_back(canvas_.Placed({.kind = Trace::kNodes,
                                             .color = static_cast<int>(k),
                                             .labels = {names_[k]}},
                                            centroids.row(k), dimensions));
    }
    section_.views.push_back(
        {dimensions == 2 ? "Partition" : "Partition in 3-D",
         dimensions == 2
             ? "Training snapshots in their leading POD coordinates, coloured "
               "by their chart. The large points are the centroids."
             : "The same with the third coordinate. Drag to turn it.",
         {std::move(panel)}});
  }

  // What to know about the curves of local bases.
  std::string Caveat() const {
    if (geometry_.clusters() == 1) return " With one chart, local is global.";
    return found_.options().overlap() > 1 ||
                   found_.options().transition_snapshots()
               ? kOverlapCaveat
               : "";
  }

  void PaintSpectrum() {
    const Matrix local = model_.envelope.deviations.cwiseAbs2() / variance_;
    const Vector global =
        model_.envelope.global_deviations.cwiseAbs2() / variance_;
    Panel panel = {.x = {"mode"}, .y = {"share of the variance", true}};
    for (const Index k : Largest(shares_, kMostChartsDrawn)) {
      const Index rank = geometry_.bases[k].rows();
      panel.traces.push_back({.name = "each chart",
                              .x = Sequence(rank, 1),
                              .y = ToNumbers(local.row(k).head(rank)),
                              .color = kLocalColor,
                              .style = Trace::kFaint});
    }
    panel.traces.push_back({.kind = Trace::kMarkedLine,
                            .name = "local, mean",
                            .x = Sequence(local.cols(), 1),
                            .y = ToNumbers(Vector(shares_.lazyProduct(local))),
                            .color = kLocalColor,
                            .compared = true});
    panel.traces.push_back({.kind = Trace::kMarkedLine,
                            .name = "global",
                            .x = Sequence(global.size(), 1),
                            .y = ToNumbers(global),
                            .color = kGlobalColor});
    section_.views.push_back(
        {.title = "POD spectrum",
         .caption = "The variance along each mode. The faster it falls, the "
                    "fewer modes a basis needs." +
                    Caveat(),
         .panels = {std::move(panel)},
         .comparison =
             std::string("The variance along each local mode, as a mean over "
                         "the charts.") +
             kOverlapCaveat});
  }

  void PaintResidual() {
    Panel panel = {.x = {"modes kept"}, .y = {"RMS error / spread", true}};
    const auto add = [&](const char* name, int color, Numbers left) {
      for (double& error : left) error = std::sqrt(error / variance_);
      // A complete basis leaves only round-off.
      if (left.size() > 1 && left.back() < 1e-6 * left[left.size() - 2])
        left.pop_back();
      panel.traces.push_back({.kind = Trace::kMarkedLine,
                              .name = name,
                              .x = Sequence(std::ssize(left)),
                              .y = left,
                              .color = color,
                              .compared = color == kLocalColor});
    };
    add("local", kLocalColor,
        LeftAfter(shares_.lazyProduct(model_.envelope.deviations.cwiseAbs2()),
                  found_.local_error()));
    add("global", kGlobalColor,
        LeftAfter(model_.envelope.global_deviations.cwiseAbs2(),
                  found_.global_error()));
    section_.views.push_back(
        {.title = "Error against rank",
         .caption = "What the bases miss of the training data. The gap between "
                    "the curves is what the charts gain." +
                    Caveat() +
                    (curved() ? " Curvature lowers the error further." : ""),
         .panels = {std::move(panel)},
         .comparison = std::string("What each model's bases miss of its "
                                   "training data, without any curvature.") +
                       kOverlapCaveat});
  }

  void PaintModes() {
    if (canvas_.layout.size() == 1) return;
    const Index columns = std::min(kModesOfAChart, geometry_.rank());
    std::vector<Index> charts = Largest(shares_, kChartsWithModes);
    std::ranges::sort(charts);
    std::vector<Field> fields;
    for (const Index k : charts) {
      for (Index j = 0; j < columns; ++j) {
        Field& field = fields.emplace_back(
            Field{fmt::format("chart {}, mode {}", k, j + 1),
                  {},
                  Field::kPattern,
                  static_cast<int>(k)});
        if (j < geometry_.bases[k].rows())
          field.values = geometry_.bases[k](j, canvas_.picture.values);
      }
    }
    section_.Add(DrawFields(
        canvas_,
        {.title = "Modes",
         .caption = "The directions in which states vary most within the "
                    "largest charts. A mode's sign and size are arbitrary.",
         .columns = static_cast<int>(columns)},
        fields));
  }

  // Of the longest trajectory, as far as its switches can be told apart.
  void PaintActiveChart() {
    const Index size = std::ssize(model_.labels);
    Range longest;
    Index begin = 0;
    for (const auto& trajectory : canvas_.metadata.data().trajectories()) {
      const Index rows =
          std::clamp<Index>(trajectory.snapshots(), 0, size - begin);
      if (rows > longest.size()) longest = {begin, begin + rows};
      begin += rows;
    }
    std::vector<Index> rows;
    Trace trace = {.kind = Trace::kSteps};
    for (Index row = longest.begin;
         row < longest.end && std::ssize(rows) < kMostSwitchesDrawn; ++row) {
      const Index chart = model_.labels[row];
      if (row > longest.begin && row + 1 < longest.end &&
          chart == model_.labels[row - 1]) {
        continue;
      }
      rows.push_back(row);
      trace.y.push_back(chart < 0 ? NAN : static_cast<double>(chart));
    }
    const ShownTimes times = canvas_.TimesInTraining(rows);
    trace.x = times.values;
    section_.views.push_back(
        {"Active chart",
         fmt::format("The chart that the training data is in, from its start. "
                     "A stay lasts {} on average.",
                     canvas_.clock.Describe(found_.mean_dwell_time() *
                                            canvas_.clock.factor)),
         {{.x = times.axis,
           .y = {.title = "chart", .labels = names_},
           .traces = {std::move(trace)}}}});
  }

  void PaintSwitches() {
    const absl::StatusOr<Matrix> all = ToMatrix(found_.transitions());
    const Index charts = geometry_.clusters();
    if (!all.ok() || all->rows() != charts || all->cols() != charts) return;
    const Index shown = std::min(charts, kMostChartsDrawn);
    section_.views.push_back(DrawTransitions(
        {"Transition matrix",
         "The chance of each next chart when one is left. Blank cells never "
         "occur." +
             (shown < charts
                  ? fmt::format(" These are the first {} of {} charts.", shown,
                                charts)
                  : "")},
        "chart", {names_.begin(), names_.begin() + shown},
        all->topLeftCorner(shown, shown), "probability"));
  }

  absl::Status PaintReconstruction() {
    ASSIGN_OR_RETURN(const Piece piece, canvas_.Truth());
    ASSIGN_OR_RETURN(const Specimens specimens,
                     canvas_.data ? TakeSpecimens(model_, *canvas_.data, piece)
                                  : FindSpecimens(geometry_, canvas_));
    const Index count = specimens.reduced.rows();
    const std::vector<Index>& values = canvas_.picture.values;
    const Matrix truth = piece.states.topRows(count);
    const Matrix local = geometry_.AtValues(values).Decode(specimens.reduced);
    const std::span<const Index> rows =
        piece.MiddleRows(piece.states.rows()).first(count);
    const std::string subject = fmt::format(
        "{} of {}",
        count == 1 ? fmt::format("Snapshot {}", rows[0]) : "A piece",
        canvas_.TruthName());
    // Lines of one colour share an entry in the legend.
    const std::string error =
        canvas_.picture.kind == Picture::kSeries ? "" : "error of the ";
    View blank = {.title = "Reconstruction", .columns = 3};
    std::vector<Field> fields = {{"truth", truth, Field::kState, kInk}};
    if (geometry_.clusters() == 1) {
      blank.caption = fmt::format("{}, as {} modes represent it.", subject,
                                  geometry_.rank());
      fields.push_back({"reconstruction", local});
      fields.push_back(
          {error + "reconstruction", local - truth, Field::kDifference});
    } else {
      blank.caption = fmt::format(
          "{}, as one global basis and as the charts represent it, both at "
          "rank "
          "{}. Their errors are on one scale.",
          subject, geometry_.rank());
      ASSIGN_OR_RETURN(const Matrix global,
                       ReconstructGlobally(model_, specimens.overlaps, values));
      fields.insert(fields.end(),
                    {{"global basis", global, Field::kState, kGlobalColor},
                     {"local bases", local, Field::kState, kLocalColor},
                     {},
                     {error + "global basis", global - truth,
                      Field::kDifference, kGlobalColor},
                     {error + "local bases", local - truth, Field::kDifference,
                      kLocalColor}});
    }
    section_.Add(
        DrawFields(canvas_, blank, fields, canvas_.TimesInTruth(rows)));
    return absl::OkStatus();
  }

  const atlas::Model& model_;
  const atlas::Geometry& geometry_;
  const v1::AtlasModel& found_;
  const Canvas& canvas_;
  Section& section_;
  Vector shares_;    // (K)
  double variance_;  // Of the training data, in the weighted norm.
  Texts names_;      // (K)
};

}  // namespace
}  // namespace report

absl::Status DrawAtlas(const atlas::Model& model, const report::Canvas& canvas,
                       report::Section& section) {
  return report::AtlasPainter(model, canvas, section).Paint();
}

}  // namespace orrery
