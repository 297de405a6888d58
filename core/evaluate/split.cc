#include "core/evaluate/split.h"

#include <algorithm>

#include "core/data/select.h"

namespace orrery {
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
