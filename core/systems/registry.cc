#include "core/systems/registry.h"

#include <array>
#include <cmath>
#include <memory>
#include <numbers>

#include "core/systems/flow_solver.h"
#include "core/systems/ks_equation.h"
#include "core/systems/ks_solver.h"
#include "core/systems/logistic.h"
#include "fmt/format.h"

namespace orrery {
namespace {

// The range of a time or a coefficient. It keeps step counts within an Index.
constexpr double kSmallest = 1e-6;
constexpr double kLargest = 1e4;
constexpr Index kMostSubsteps = 100'000'000;
constexpr Index kLargestGrid = 2048;

struct Timing {
  double dt;
  // Unless `substeps` is set, a larger dt samples less often and leaves the
  // solver's step at most this long.
  double longest_step;
  double transient;
};

// Reads the settings that all systems have. Returns the solver's time step.
double ReadTiming(SettingsReader& settings, const Timing& defaults,
                  System& system) {
  const double dt = settings.Number("dt", defaults.dt, kSmallest, kLargest);
  const double needed = std::ceil(dt / defaults.longest_step * (1 - 1e-12));
  system.layout.dt = dt;
  system.substeps =
      settings.Count("substeps", std::llround(needed), 1, kMostSubsteps);
  const double step = dt / static_cast<double>(system.substeps);
  system.transient_steps = std::llround(
      settings.Number("transient", defaults.transient, 0, kLargest) / step);
  return step;
}

System Ks(SettingsReader& settings, double nu1, double nu2, Index grid,
          double dt) {
  const KsParameters p{.nu1 = settings.Number("nu1", nu1, kSmallest, kLargest),
                       .nu2 = settings.Number("nu2", nu2, kSmallest, kLargest),
                       .grid = settings.Count("grid", grid, 4, kLargestGrid)};
  System system;
  system.layout.shape = {p.grid, p.grid};
  std::vector<double> side(p.grid);
  for (Index i = 0; i < p.grid; ++i) {
    side[i] = 2 * std::numbers::pi * static_cast<double>(i) /
              static_cast<double>(p.grid);
  }
  system.layout.quantity = std::string("u");
  system.layout.axes = {{"x", "", side}, {"y", "", side}};
  const double step = ReadTiming(
      settings, {.dt = dt, .longest_step = dt, .transient = 100}, system);
  system.start = [p, step](uint64_t /*seed*/) {
    return std::make_unique<KsSolver>(p, step, KsInitialState(p.grid));
  };
  system.remedy = fmt::format(
      "set substeps above {}, or grid above {} (a smaller nu1 or nu2 needs "
      "more of both)",
      system.substeps, p.grid);
  system.equation = std::make_shared<KsEquation>(p);
  return system;
}

template <typename Velocity>
System Flow(SettingsReader& settings, const Timing& timing,
            const Point& initial, Velocity velocity) {
  System system;
  system.layout.shape = {3};
  system.layout.names = {"x", "y", "z"};
  const double step = ReadTiming(settings, timing, system);
  system.start = [=](uint64_t /*seed*/) {
    return std::make_unique<FlowSolver<Velocity>>(velocity, step, initial);
  };
  system.remedy = fmt::format(
      "set substeps above {}; if that does not help, the equation has no "
      "attractor with these coefficients",
      system.substeps);
  return system;
}

System Lorenz63(SettingsReader& settings) {
  const double sigma = settings.Number("sigma", 10, -kLargest, kLargest);
  const double rho = settings.Number("rho", 28, -kLargest, kLargest);
  const double beta = settings.Number("beta", 8.0 / 3, -kLargest, kLargest);
  return Flow(
      settings, {.dt = 1.0 / 60, .longest_step = 1.0 / 600, .transient = 100},
      {1, 1, 1}, [=](const Point& p) {
        return Point(sigma * (p.y() - p.x()), p.x() * (rho - p.z()) - p.y(),
                     p.x() * p.y() - beta * p.z());
      });
}

System Rossler(SettingsReader& settings) {
  const double a = settings.Number("a", 0.1, -kLargest, kLargest);
  const double b = settings.Number("b", 0.1, -kLargest, kLargest);
  const double c = settings.Number("c", 14, -kLargest, kLargest);
  return Flow(settings, {.dt = 0.01, .longest_step = 0.002, .transient = 200},
              {1, 1, 1}, [=](const Point& p) {
                return Point(-p.y() - p.z(), p.x() + a * p.y(),
                             b + p.z() * (p.x() - c));
              });
}

System Logistic(SettingsReader& settings) {
  const LogisticMap map(
      settings.Count("m", LogisticMap::kUsualSharpness, 1, 200));
  System system;
  system.layout.shape = {1};
  system.layout.names = {"x"};
  system.layout.dt = 1;
  system.transient_steps =
      std::llround(settings.Number("transient", 100, 0, kLargest));
  system.start = [map](uint64_t seed) { return map.Start(seed); };
  return system;
}

struct Entry {
  std::string_view name;
  System (*make)(SettingsReader&);
};

constexpr auto kSystems = std::to_array<Entry>({
    {"ks2d-travelling", [](auto& s) { return Ks(s, 0.5, 0.35, 32, 0.1); }},
    {"ks2d-periodic", [](auto& s) { return Ks(s, 0.5, 0.2, 32, 0.01); }},
    {"ks2d-quasi-periodic", [](auto& s) { return Ks(s, 0.5, 0.1, 32, 0.01); }},
    {"ks2d-chaotic-b", [](auto& s) { return Ks(s, 0.3, 0.1, 64, 0.01); }},
    {"ks2d-chaotic", [](auto& s) { return Ks(s, 0.1, 0.1, 64, 0.01); }},
    {"lorenz63", Lorenz63},
    {"rossler", Rossler},
    {"logistic", Logistic},
});

}  // namespace

std::vector<std::string_view> SystemNames() {
  std::vector<std::string_view> names;
  names.reserve(kSystems.size());
  for (const Entry& entry : kSystems) names.push_back(entry.name);
  return names;
}

absl::StatusOr<System> MakeSystem(std::string_view name,
                                  const Settings& settings) {
  for (const Entry& entry : kSystems) {
    if (entry.name != name) continue;
    SettingsReader reader(settings);
    System system = entry.make(reader);
    RETURN_IF_ERROR(reader.Finish(name));
    return system;
  }
  return InvalidArgument("there is no system '{}'; choose one of {}", name,
                         fmt::join(SystemNames(), ", "));
}

absl::StatusOr<std::shared_ptr<const Equation>> MakeEquation(
    std::string_view name, const Settings& settings) {
  ASSIGN_OR_RETURN(const System system, MakeSystem(name, settings));
  if (system.equation != nullptr) return system.equation;
  return InvalidArgument(
      "{} has no equation to project; name one of the ks2d- systems, or learn "
      "the dynamics from the data",
      name);
}

}  // namespace orrery
