// Whether the inputs and parameters vary enough to tell what they do.

#ifndef ORRERY_CORE_DRIVEN_EXCITATION_H_
#define ORRERY_CORE_DRIVEN_EXCITATION_H_

#include <string>
#include <vector>

#include "core/driven/series.h"

namespace orrery::driven {

// A warning for each that is constant, that follows from those before it, or
// that is an input of at most two frequencies.
std::vector<std::string> WarnOfDullDrivers(const Series& series,
                                           const Drivers& drivers);

}  // namespace orrery::driven

#endif  // ORRERY_CORE_DRIVEN_EXCITATION_H_
