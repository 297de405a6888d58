#include "core/base/pages.h"

#include <sys/mman.h>

#include <memory>

namespace orrery {

void PreferHugePages(const void* data, Index bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* start = const_cast<void*>(data);
  size_t size = bytes;
  if (std::align(kHugePage, kHugePage, start, size) == nullptr) return;
  madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace orrery
