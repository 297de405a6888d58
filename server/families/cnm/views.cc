#include "server/families/cnm/views.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "fmt/format.h"

namespace orrery {
namespace report {
namespace {

constexpr Index kMostClustersDrawn = 120;
constexpr Index kMostEdges = 500;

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

CnmScene SetScene(const cnm::Process& process, Range trajectory,
                  const Canvas& canvas) {
  const Vector shares = process.Shares();
  CnmScene scene = {process, trajectory, canvas,
                    shares,  {},         Largest(shares, kMostClustersDrawn)};
  std::ranges::sort(scene.shown);
  for (const Index name : process.model().names)
    scene.names.push_back(std::to_string(name));
  for (const Index k : scene.shown) scene.shown_names.push_back(scene.names[k]);
  if (scene.shown.size() < scene.names.size()) {
    scene.selection = fmt::format(" These are the {} largest of {} clusters.",
                                  scene.shown.size(), scene.names.size());
  }
  if (!canvas.sample.empty())
    scene.nodes = canvas.sample.frame.Place(process.centroids());
  return scene;
}

class CnmPainter {
 public:
  CnmPainter(const CnmScene& scene, Section& section)
      : scene_(scene),
        model_(scene.process.model()),
        canvas_(scene.canvas),
        section_(section),
        jumps_(scene.process) {}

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
    if (!canvas_.sample.empty()) RETURN_IF_ERROR(DrawCnmRuns(scene_, section_));
    RETURN_IF_ERROR(DrawCnmMarkov(scene_, section_));
    section_.Add(DrawCentroids(canvas_, "cluster", scene_.process.centroids(),
                               scene_.names, scene_.shares));
    return absl::OkStatus();
  }

 private:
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
        canvas_.Placed(edges, scene_.nodes(ends, Eigen::all), dimensions),
        canvas_.Placed({.kind = Trace::kNodes,
                        .name = "centroids",
                        .color = 1,
                        .sizes = ToNumbers(
                            Vector(scene_.shares / scene_.shares.maxCoeff())),
                        .labels = scene_.names},
                       scene_.nodes, dimensions)};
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
        scene_.selection;
    section_.Add(
        {DrawTransitions({"Transition probabilities Q",
                          "The chance of each next cluster. Blank cells never "
                          "occur." +
                              scope},
                         "cluster", scene_.shown_names,
                         jumps_.probabilities(scene_.shown, scene_.shown),
                         "probability"),
         DrawTransitions(
             {"Transition times T",
              "The mean time from the middle of one visit to the "
              "middle of the next." +
                  scope},
             "cluster", scene_.shown_names,
             jumps_.rows(scene_.shown, scene_.shown) * canvas_.clock.row,
             canvas_.clock.AxisFor("time").title)});
  }

  const CnmScene& scene_;
  const cnm::Model& model_;
  const Canvas& canvas_;
  Section& section_;
  FirstOrder jumps_;
};

}  // namespace
}  // namespace report

absl::Status DrawCnm(const cnm::Model& model, const report::Canvas& canvas,
                     report::Section& section) {
  // The sample's piece is of the longest trajectory.
  const auto longest =
      std::ranges::max_element(model.trajectories, {}, &Range::size);
  Vector parameters;
  if (model.parametric()) {
    parameters = model.parameters.row(longest - model.trajectories.begin());
    if (canvas.data) parameters = canvas.data->trajectories()[0].parameters;
    report::Texts values;
    for (const double value : parameters)
      values.push_back(report::Figure(value));
    section.facts.emplace_back("drawn at parameter",
                               fmt::to_string(fmt::join(values, ", ")));
  }
  ASSIGN_OR_RETURN(const cnm::Process process,
                   cnm::Process::Create(model, parameters));
  const report::CnmScene scene = report::SetScene(process, *longest, canvas);
  return report::CnmPainter(scene, section).Paint();
}

}  // namespace orrery
