// The benchmark systems by name. docs/cli.md lists them and their settings.

#ifndef ORRERY_CORE_SYSTEMS_REGISTRY_H_
#define ORRERY_CORE_SYSTEMS_REGISTRY_H_

#include <memory>
#include <string_view>
#include <vector>

#include "core/systems/settings.h"
#include "core/systems/system.h"

namespace orrery {

std::vector<std::string_view> SystemNames();

absl::StatusOr<System> MakeSystem(std::string_view name,
                                  const Settings& settings = {});

// The system's equation, or an error if it offers none.
absl::StatusOr<std::shared_ptr<const Equation>> MakeEquation(
    std::string_view name, const Settings& settings = {});

}  // namespace orrery

#endif  // ORRERY_CORE_SYSTEMS_REGISTRY_H_
