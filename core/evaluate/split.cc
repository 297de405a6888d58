#include "core/evaluate/split.h"

#include <algorithm>
#include <set>

#include "core/data/select.h"

namespace orrery {
namespace {

// Those of the parameters, each once, in lexical order.
std::vector<std::vector<double>> ListSettings(const Snapshots& data) {
  std::set<std::vector<double>> settings;
  for (const Trajectory& one : data.trajectories())
    settings.emplace(one.parameters.begin(), one.parameters.end());
  return {settings.begin(), settings.end()};
}

}  // namespace
Index TypicalLength(std::vector<Range> trajectories) {
  std::ranges::sort(trajectories, {}, &Range::size);
  Index rest = CountRows(trajectories) / 2;
  for (const Range trajectory : trajectories) {
    rest -= trajectory.size();
    if (rest < 0) return trajectory.size();
  }
  return 0;
}

std::optional<HoldOut> PlanHoldOut(const std::vector<Range>& trajectories) {
  const Index rows = CountRows(trajectories);
  const Index held = std::min<Index>(rows / 5, 20'000);
  // Closed-loop runs learn more from a long stretch than from several short.
  const Index length = std::min(held / std::clamp<Index>(held / 200, 1, 4),
                                TypicalLength(trajectories));
  if (held < 5 || length < 2) return std::nullopt;

  std::vector<Range> hosts = trajectories;
  std::erase_if(hosts, [&](Range host) { return host.size() < length; });
  HoldOut plan;
  const Index count = std::min<Index>(held / length, 24);
  for (Index i = 1; i <= count; ++i) {
    const Index wanted = std::min(rows * i / count, hosts.back().end);
    const Range host =
        *std::ranges::lower_bound(hosts, wanted, {}, &Range::end);
    const Index end = std::max(wanted, host.begin + length);
    if (plan.stretches.empty() || end - length >= plan.stretches.back().end) {
      plan.stretches.push_back({end - length, end});
    }
  }
  plan.training = Complement(trajectories, plan.stretches);
  return plan;
}

// What is left must determine a slope in each parameter.
bool HoldsOutSettings(const Snapshots& data) {
  return ListSettings(data).size() >=
         data.layout().drivers.parameters.size() + 2;
}

std::optional<HoldOut> PlanHoldOut(const Snapshots& data) {
  if (!HoldsOutSettings(data)) return PlanHoldOut(data.extents());
  std::vector<std::vector<double>> settings = ListSettings(data);
  const Index count = std::ssize(settings);
  const std::vector<Driver>& known = data.layout().drivers.parameters;
  const auto ends_reached = [&](const std::vector<double>& setting) {
    Index ends = 0;
    for (size_t j = 0; j < known.size(); ++j)
      ends += setting[j] == known[j].low || setting[j] == known[j].high;
    return ends;
  };
  const Index fewest =
      ends_reached(std::ranges::min(settings, {}, ends_reached));
  std::erase_if(settings,
                [&](const auto& one) { return ends_reached(one) > fewest; });
  const Index inner = std::ssize(settings);
  const Index held = std::clamp<Index>(count / 5, 1, (inner + 1) / 2);
  std::set<std::vector<double>> chosen;
  for (Index i = 0; i < held; ++i)
    chosen.insert(settings[((2 * i + 1) * inner - 1) / (2 * held)]);
  HoldOut plan;
  for (size_t t = 0; t < data.extents().size(); ++t) {
    const Vector& own = data.trajectories()[t].parameters;
    (chosen.contains({own.begin(), own.end()}) ? plan.stretches : plan.training)
        .push_back(data.extents()[t]);
  }
  return plan;
}

std::vector<Index> RowsWithin(const std::vector<Index>& rows,
                              const std::vector<Range>& ranges) {
  std::vector<Index> within;
  for (const Range range : ranges) {
    within.insert(within.end(), std::ranges::lower_bound(rows, range.begin),
                  std::ranges::lower_bound(rows, range.end));
  }
  return within;
}

Index CountRows(const std::vector<Range>& ranges) {
  Index rows = 0;
  for (const Range range : ranges) rows += range.size();
  return rows;
}

std::vector<Index> ListRows(const std::vector<Range>& ranges) {
  std::vector<Index> rows;
  rows.reserve(CountRows(ranges));
  for (const Range range : ranges) {
    for (Index row = range.begin; row < range.end; ++row) rows.push_back(row);
  }
  return rows;
}

}  // namespace orrery
