// What records are stamped with.

#ifndef ORRERY_SERVER_STORE_STAMPS_H_
#define ORRERY_SERVER_STORE_STAMPS_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace orrery {

// XXH3.
int64_t Checksum(std::string_view bytes, int64_t seed = 0);

// The time in RFC 3339.
std::string Now();

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_STAMPS_H_
