// A model as named arrays, and back.

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/cnm/markov.h"
#include "core/cnm/model.h"
#include "core/cnm/network.h"
#include "core/cnm/options.h"
#include "core/data/array_reader.h"
#include "core/evaluate/partition.h"

namespace orrery::cnm {
namespace {

// Q and T, for readers of an exported model. They follow from the labels.
void SaveNetwork(const Model& model, NamedArrays& arrays) {
  const Visits visits = model.visits();
  const std::vector<Transition> transitions =
      ListTransitions(Network(visits), visits, model.order);
  std::vector<Index> ends;
  std::vector<Index> next;
  Vector probabilities(transitions.size());
  Vector times(transitions.size());
  for (const auto& [visit, jump] : transitions) {
    probabilities[std::ssize(ends)] = jump.probability;
    times[std::ssize(ends)] = jump.time * model.dt;
    ends.push_back(visit + 1);
    next.push_back(model.names[jump.next]);
  }
  arrays["visits"] = ToArray(model.NamesOf(visits.clusters));
  arrays["history_ends"] = ToArray(std::move(ends));
  arrays["next_clusters"] = ToArray(std::move(next));
  arrays["transition_probabilities"] = ToArray(probabilities);
  arrays["transition_times"] = ToArray(times);
  arrays["markov_matrix"] = ToArray(MarkovMatrix(
      model.labels, model.trajectories, model.clusters(), model.lag));
}

absl::Status LoadClusters(const NamedArrays& arrays, Model& model) {
  ASSIGN_OR_RETURN(
      const auto centroids,
      FindArray<double>(arrays, "centroids", {kAnyLength, kAnyLength}));
  const Index clusters = centroids.shape[0];
  if (centroids.values.empty() || clusters > kMostClusters) {
    return InvalidArgument("the array 'centroids' must hold 1 to {} states",
                           kMostClusters);
  }
  model.centroids =
      Matrix::Map(centroids.values.data(), clusters, centroids.shape[1]);
  ASSIGN_OR_RETURN(const auto labels,
                   FindArray<Index>(arrays, "labels", {kAnyLength}));
  model.labels.assign(labels.values.begin(), labels.values.end());
  model.names = Renumber(model.labels);
  if (std::ssize(model.names) != clusters ||
      std::ssize(model.labels) > kMostVisits) {
    return InvalidArgument(
        "the array 'labels' names {} clusters, but there are {} centroids",
        model.names.size(), clusters);
  }
  return absl::OkStatus();
}

absl::Status LoadTrajectories(const NamedArrays& arrays, Model& model) {
  ASSIGN_OR_RETURN(const auto ends,
                   FindArray<Index>(arrays, "trajectory_ends", {kAnyLength}));
  Index begin = 0;
  bool rising = true;
  for (const Index end : ends.values) {
    rising = rising && end > begin;
    model.trajectories.push_back({std::exchange(begin, end), end});
  }
  if (rising && begin == std::ssize(model.labels)) return absl::OkStatus();
  return InvalidArgument(
      "the array 'trajectory_ends' must rise to {}, the number of labels",
      model.labels.size());
}

absl::Status LoadSettings(const NamedArrays& arrays, Model& model) {
  ArrayReader reader(arrays);
  model.order = reader.ReadCount("order", 1, kHighestOrder);
  model.lag = reader.ReadCount("lag", 1, kMostVisits);
  model.dt = reader.ReadPositive("dt");
  model.spread = reader.ReadPositive("spread");
  if (reader.Has("reach")) model.reach = reader.ReadNumber("reach");
  if (reader.Has("persistence"))
    model.persistence = reader.ReadNumber("persistence");
  RETURN_IF_ERROR(reader.status());
  RETURN_IF_ERROR(
      CheckRange<double>("the array 'persistence'", model.persistence, 0, 1));
  return CheckLag(model.lag, model.trajectories);
}

absl::Status LoadParameters(const NamedArrays& arrays, Model& model) {
  const Index count = std::ssize(model.trajectories);
  ArrayReader reader(arrays);
  ASSIGN_OR_RETURN(model.drivers, Drivers::Load(arrays));
  model.drivers.inputs.clear();
  std::vector<Driver>& known = model.drivers.parameters;
  // Format 1 had one parameter, without a name.
  if (known.empty()) known = {{kUsualParameterName}};
  model.parameters =
      known.size() == 1 ? Matrix(reader.Read("parameters", {count}).transpose())
                        : reader.Read("parameters", {count, std::ssize(known)});
  model.parameter_centroids = reader.Read(
      "parameter_centroids", {count, model.clusters(), model.state_size()});
  RETURN_IF_ERROR(reader.status());
  for (Index j = 0; j < std::ssize(known); ++j) {
    known[j].low = model.parameters.col(j).minCoeff();
    known[j].high = model.parameters.col(j).maxCoeff();
  }
  if (count < 2)
    return InvalidArgument("the array 'parameters' needs two trajectories");
  return CheckDistinct(model.parameters);
}

}  // namespace

NamedArrays ToArrays(const Model& model) {
  NamedArrays arrays;
  arrays["centroids"] = ToArray(model.centroids);
  arrays["cluster_names"] = ToArray(model.names);
  arrays["labels"] = ToArray(model.NamesOf(model.labels));
  std::vector<Index> ends(model.trajectories.size());
  std::ranges::transform(model.trajectories, ends.begin(), &Range::end);
  arrays["trajectory_ends"] = ToArray(std::move(ends));
  arrays["order"] = ToArray(std::vector{model.order});
  arrays["lag"] = ToArray(std::vector{model.lag});
  arrays["dt"] = {{1}, std::vector{model.dt}};
  arrays["spread"] = {{1}, std::vector{model.spread}};
  arrays["reach"] = {{1}, std::vector{model.reach}};
  arrays["persistence"] = {{1}, std::vector{model.persistence}};
  if (const Index count = model.parameters.rows(); count > 0) {
    model.drivers.Save(arrays);
    arrays["parameters"] = ToArray(model.parameters);
    if (model.parameters.cols() == 1) arrays["parameters"].shape = {count};
    arrays["parameter_centroids"] = {
        {count, model.clusters(), model.state_size()},
        ToArray(model.parameter_centroids).values};
  }
  SaveNetwork(model, arrays);
  return arrays;
}

absl::StatusOr<Model> FromArrays(const NamedArrays& arrays) {
  Model model;
  RETURN_IF_ERROR(LoadClusters(arrays, model));
  RETURN_IF_ERROR(LoadTrajectories(arrays, model));
  RETURN_IF_ERROR(LoadSettings(arrays, model));
  if (arrays.contains("parameters")) {
    RETURN_IF_ERROR(LoadParameters(arrays, model));
  }
  return model;
}

}  // namespace orrery::cnm
