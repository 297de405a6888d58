#ifndef ORRERY_CORE_LINALG_FFTW_LOCK_H_
#define ORRERY_CORE_LINALG_FFTW_LOCK_H_

#include <mutex>

namespace orrery {

// Held while making or destroying a plan: FFTW's planner is not thread-safe.
inline std::mutex fftw_planner_mutex;

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_FFTW_LOCK_H_
