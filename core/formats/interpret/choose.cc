#include "core/formats/interpret/choose.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/formats/common/names.h"
#include "core/formats/common/timeline.h"

namespace orrery {
namespace {

// "runs(2).x{3}" is the family "runs.x" with the indices "(2){3}".
struct Indexed {
  std::string family;
  std::string indices;
};

Indexed SplitIndices(std::string_view name) {
  Indexed split;
  for (size_t i = 0; i < name.size();) {
    const size_t end = name[i] == '(' || name[i] == '{'
                           ? name.find_first_not_of("0123456789", i + 1)
                           : std::string_view::npos;
    if (end != std::string_view::npos && end > i + 1 &&
        (name[end] == ')' || name[end] == '}')) {
      split.indices += name.substr(i, end + 1 - i);
      i = end + 1;
    } else {
      split.family += name[i++];
    }
  }
  return split;
}

// The group or struct that holds a variable, with its separator.
std::string_view ScopeOf(std::string_view name) {
  return name.substr(0, name.find_last_of("./") + 1);
}

std::string LeafOf(const Variable& variable) {
  return SplitIndices(variable.name.substr(ScopeOf(variable.name).size()))
      .family;
}

bool IsVector(const Variable& variable) {
  return variable.count() > 1 && !variable.type.complex &&
         std::ranges::max(variable.shape) == variable.count();
}

// Whether it is a vector of times, in a format that does not say so.
bool HoldsTimes(const Variable& variable) {
  if (!IsVector(variable)) return false;
  const TimeName name = ClassifyTimeName(LeafOf(variable));
  if (name == TimeName::kYes) return true;
  if (name == TimeName::kNo && variable.unit.empty()) return false;
  const auto values = variable.LoadValues();
  if (variable.unit.empty()) return values.ok() && AreTimes(name, *values);
  // A period or a delay is in seconds too, but does not run one way.
  return !values.ok() || MostlyRises(*values) ||
         (values->front() > values->back() &&
          std::ranges::is_sorted(*values, std::greater<>()));
}

bool HasAxisOf(const Variable& variable, Index length) {
  return std::ranges::count(variable.shape, length) > 0;
}

// A grid is a monotone vector as long as an axis of some matrix.
bool IsGrid(const Variable& variable, const std::set<Index>& matrix_axes) {
  if (!IsVector(variable) || !matrix_axes.contains(variable.count())) {
    return false;
  }
  const auto values = variable.LoadValues();
  return values.ok() && values->front() != values->back() &&
         (std::ranges::is_sorted(*values) ||
          std::ranges::is_sorted(*values, std::greater<>()));
}

// Keeps the variables that pass, unless none does.
template <typename Test>
void Prefer(Run& variables, const Test& test) {
  if (variables.size() < 2) return;
  Run kept;
  std::ranges::copy_if(variables, std::back_inserter(kept),
                       [&](const Variable* one) { return test(*one); });
  if (!kept.empty()) variables = std::move(kept);
}

// "u (100, 64)", once for each family.
std::vector<std::string> DescribeFamilies(const Run& variables) {
  std::set<std::string> seen;
  std::vector<std::string> lines;
  for (const Variable* variable : variables) {
    const std::string family = SplitIndices(variable->name).family;
    if (!seen.insert(family).second) continue;
    lines.push_back(family + " " + FormatShape(variable->shape));
  }
  return lines;
}

absl::StatusOr<std::string> OnlySensibleFamily(Run variables) {
  std::set<Index> time_lengths;
  std::set<Index> matrix_axes;
  Prefer(variables, [](const Variable& v) { return v.count() > 1; });
  Prefer(variables, [](const Variable& v) { return !v.auxiliary; });
  Prefer(variables, [](const Variable& v) { return v.time_axis.has_value(); });
  Prefer(variables, [&](const Variable& v) {
    const bool times = HoldsTimes(v);
    if (times) time_lengths.insert(v.count());
    if (!IsVector(v)) matrix_axes.insert(v.shape.begin(), v.shape.end());
    return !times;
  });
  Prefer(variables, [&](const Variable& v) { return !IsGrid(v, matrix_axes); });

  Prefer(variables, [&](const Variable& v) {
    return std::ranges::any_of(
        v.shape, [&](Index length) { return time_lengths.contains(length); });
  });
  const std::vector<std::string> choices = DescribeFamilies(variables);
  if (choices.size() > 1) {
    return InvalidArgument(
        "it holds several arrays. Choose one with --var NAME, or join some "
        "with --var A,B: {}",
        ListNames(choices));
  }
  return SplitIndices(variables.front()->name).family;
}

// What each name stands for: the variable of that name, or else its family.
std::map<std::string, Run, std::less<>> IndexFamilies(const Run& variables) {
  std::map<std::string, Run, std::less<>> families;
  for (const Variable* variable : variables) {
    families[SplitIndices(variable->name).family].push_back(variable);
  }
  for (const Variable* variable : std::views::reverse(variables)) {
    families[variable->name] = {variable};
  }
  return families;
}

absl::Status NoSuchFamily(const Run& variables, std::string_view name) {
  if (variables.front()->name.empty()) {
    return InvalidArgument(
        "--var is '{}', but it has no named arrays. --columns chooses columns",
        name);
  }
  return InvalidArgument("--var is '{}', but its numeric arrays are {}", name,
                         ListNames(DescribeFamilies(variables)));
}

// Of the variables that pass, the one in the scope nearest to `variable`. One
// in an unrelated scope counts only if it is alone.
template <typename Test>
const Variable* Nearest(const Contents& contents, const Variable& variable,
                        const Test& test) {
  const std::string indices = SplitIndices(variable.name).indices;
  const Variable* nearest = nullptr;
  Run unrelated;
  const auto rank = [](const Variable& v) {
    return std::pair(ScopeOf(v.name).size(), ClassifyTimeName(LeafOf(v)));
  };
  for (const Variable& other : contents.variables) {
    if (&other == &variable || !test(other) ||
        !indices.starts_with(SplitIndices(other.name).indices)) {
      continue;
    }
    if (!variable.name.starts_with(ScopeOf(other.name))) {
      unrelated.push_back(&other);
    } else if (nearest == nullptr || rank(other) > rank(*nearest)) {
      nearest = &other;
    }
  }
  return nearest == nullptr && unrelated.size() == 1 ? unrelated[0] : nearest;
}

// Whether the file shows that an array's first axis is one of space: by a grid
// of its length, or by an array that differs only along its own time axis.
bool StartsWithSpace(const Contents& contents, const Variable& variable) {
  const std::vector<Index>& shape = variable.shape;
  if (shape.size() < 2 || std::ranges::count(shape, shape[0]) > 1) return false;
  return std::ranges::any_of(contents.variables, [&](const Variable& other) {
    if (IsVector(other)) {
      return other.count() == shape[0] && IsCoordinateName(LeafOf(other)) &&
             IsGrid(other, {shape[0]});
    }
    return other.shape.size() == shape.size() &&
           other.shape.back() != shape.back() &&
           std::equal(shape.begin(), shape.end() - 1, other.shape.begin()) &&
           Nearest(contents, other, [&](const Variable& times) {
             return times.count() == other.shape.back() && HoldsTimes(times);
           }) != nullptr;
  });
}

absl::StatusOr<int> InferAxis(const Contents& contents,
                              const Variable& variable, const Variable* times) {
  const std::vector<Index>& shape = variable.shape;
  const auto axis_of = [&](Index length) {
    return static_cast<int>(std::ranges::find(shape, length) - shape.begin());
  };
  if (times != nullptr && std::ranges::count(shape, times->count()) == 1) {
    return axis_of(times->count());
  }
  if (contents.time_comes_first) {
    if (times == nullptr ? !StartsWithSpace(contents, variable)
                         : shape[0] == times->count()) {
      return 0;
    }
  } else if (std::ranges::max(shape) == variable.count()) {
    return axis_of(variable.count());
  }
  return InvalidArgument(
      "'{}' has shape {}, and nothing shows which axis is time. Pass "
      "--time-axis 0 for the first, up to --time-axis {} for the last, or "
      "--series if it is one snapshot",
      Printable(variable.name), FormatShape(shape), shape.size() - 1);
}

absl::StatusOr<std::vector<Run>> FindRuns(
    const Contents& contents, const std::vector<std::string>& wanted) {
  Run variables;
  for (const Variable& one : contents.variables) variables.push_back(&one);
  if (variables.empty()) return InvalidArgument("it holds no numeric array");
  std::vector<std::string> names = wanted;
  if (names.empty()) {
    ASSIGN_OR_RETURN(names.emplace_back(), OnlySensibleFamily(variables));
  }
  const auto families = IndexFamilies(variables);
  std::vector<Run> runs;
  for (std::string_view name : names) {
    if (name.starts_with('/')) name.remove_prefix(1);
    const auto found = families.find(name);
    if (found == families.end()) return NoSuchFamily(variables, name);
    const Run& family = found->second;
    if (!runs.empty() && runs.size() != family.size()) {
      return InvalidArgument("'{}' has {} trajectories, but '{}' has {}",
                             names[0], runs.size(), name, family.size());
    }
    runs.resize(family.size());
    for (size_t i = 0; i < runs.size(); ++i) runs[i].push_back(family[i]);
  }
  return runs;
}

}  // namespace

absl::StatusOr<std::vector<Run>> ChooseRuns(
    const Contents& contents, const std::vector<std::string>& wanted) {
  auto runs = FindRuns(contents, wanted);
  if (runs.ok() || contents.unread.empty()) return runs;
  return InvalidArgument("{}. It also holds what Orrery cannot read: {}",
                         std::string(runs.status().message()),
                         ListNames(contents.unread));
}

const std::vector<std::string>& VariablesToRead(const Contents& contents,
                                                const OpenOptions& options) {
  const bool usual = options.variables.empty() && contents.lines.empty() &&
                     ChooseRuns(contents, options.usual_variables).ok();
  return usual ? options.usual_variables : options.variables;
}

const Variable* FindSnapshotTime(const Contents& contents,
                                 const Variable& variable) {
  if (!variable.time_variable.empty()) {
    return contents.Find(variable.time_variable);
  }
  return Nearest(contents, variable, [](const Variable& other) {
    return other.count() == 1 && !other.type.complex &&
           (LeafOf(other) == "t" ||
            ClassifyTimeName(LeafOf(other)) == TimeName::kYes);
  });
}

absl::StatusOr<TimeAxis> ChooseTimeAxis(const Contents& contents,
                                        const Variable& variable,
                                        std::optional<int> requested) {
  const int axes = static_cast<int>(variable.shape.size());
  if (axes == 0) return InvalidArgument("it is one number, not a recording");
  if (requested && (*requested < -axes || *requested >= axes)) {
    return InvalidArgument(
        "--time-axis is {}, but the axes of shape {} are 0 to {}", *requested,
        FormatShape(variable.shape), axes - 1);
  }
  if (requested && *requested < 0) *requested += axes;
  TimeAxis time;
  if (variable.time_axis && variable.time_variable.empty() && !requested) {
    requested = variable.time_axis;
  }
  if (variable.time_axis && !variable.time_variable.empty()) {
    time.axis = requested.value_or(*variable.time_axis);
    if (time.axis == variable.time_axis) {
      time.times = contents.Find(variable.time_variable);
    }
  } else {
    time.times = Nearest(contents, variable, [&](const Variable& other) {
      return (requested ? variable.shape[*requested] == other.count()
                        : HasAxisOf(variable, other.count())) &&
             HoldsTimes(other);
    });
    ASSIGN_OR_RETURN(
        time.axis,
        requested ? *requested : InferAxis(contents, variable, time.times));
  }
  if (time.times != nullptr) return time;
  time.step = Nearest(contents, variable, [](const Variable& other) {
    return other.count() == 1 && !other.type.complex &&
           PlainName(LeafOf(other)) == "dt";
  });
  return time;
}

}  // namespace orrery
