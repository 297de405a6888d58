#ifndef ORRERY_CORE_FORMATS_COMMON_UNITS_H_
#define ORRERY_CORE_FORMATS_COMMON_UNITS_H_

#include <string>

namespace orrery {

// Whether two spellings mean one unit, as UDUNITS reads them: "K" and "kelvin",
// or "m/s" and "m s-1". One that it does not know must be spelled alike, but
// for blanks, "_" and "^".
bool SameUnit(const std::string& a, const std::string& b);

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_COMMON_UNITS_H_
