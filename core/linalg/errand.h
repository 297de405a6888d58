// Work on small data that falls into independent parts, such as the restarts
// of k-means or the candidates of a search, dealt out to a team's processes.
//
// A Job has parts(), a Result, a Do(part, progress) that gives one, and
// cereal's serialize(). client/mpi/rank.h lists the DoShare of each.

#ifndef ORRERY_CORE_LINALG_ERRAND_H_
#define ORRERY_CORE_LINALG_ERRAND_H_

#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "cereal/archives/binary.hpp"
#include "cereal/types/optional.hpp"
#include "cereal/types/vector.hpp"
#include "core/data/pass.h"
#include "core/linalg/parallel.h"

// All processes run the same program, so plain structs go as their bytes.
namespace cereal {
// NOLINTBEGIN(readability-identifier-naming)

template <typename Archive, typename T>
  requires std::is_class_v<T> && std::is_aggregate_v<T> &&
           std::is_trivially_copyable_v<T>
void serialize(Archive& archive, T& plain) {
  archive(binary_data(&plain, sizeof(T)));
}

template <typename Archive, typename T, int... kTraits>
void serialize(Archive& archive, Eigen::Matrix<T, kTraits...>& matrix) {
  orrery::Index rows = matrix.rows();
  orrery::Index cols = matrix.cols();
  archive(rows, cols);
  matrix.resize(rows, cols);
  archive(binary_data(matrix.data(), matrix.size() * sizeof(T)));
}

// NOLINTEND(readability-identifier-naming)
}  // namespace cereal

namespace orrery {

template <typename T>
std::string Packed(const T& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(value);
  return std::move(bytes).str();
}

template <typename T>
void Unpack(std::string packed, T& value) {
  std::istringstream bytes(std::move(packed));
  cereal::BinaryInputArchive{bytes}(value);
}

template <typename Job>
using ResultsOf = std::vector<typename Job::Result>;

// The parts `first`, `first` + `step` and so on, on this process's threads.
template <typename Job>
absl::StatusOr<ResultsOf<Job>> DoParts(const Job& job, Index first, Index step,
                                       const Progress& progress) {
  ResultsOf<Job> results((job.parts() - first + step - 1) / step);
  RETURN_IF_ERROR(
      TryParallelFor(std::ssize(results), [&](Index i) -> absl::Status {
        ASSIGN_OR_RETURN(results[i], job.Do(first + i * step, progress));
        return absl::OkStatus();
      }));
  return results;
}

template <typename Job>
absl::StatusOr<std::string> DoShare(std::string packed, Index first, Index step,
                                    const Progress& progress) {
  Job job = {};
  Unpack(std::move(packed), job);
  ASSIGN_OR_RETURN(const ResultsOf<Job> results,
                   DoParts(job, first, step, progress));
  return Packed(results);
}

// The result of each part. Without a team, this process does them all.
template <typename Job>
absl::StatusOr<ResultsOf<Job>> DealOut(const Job& job, Team* team,
                                       const Progress& progress) {
  if (team == nullptr) return DoParts(job, 0, 1, progress);
  ASSIGN_OR_RETURN(const std::vector<std::string> shares,
                   team->Run(DoShare<Job>, Packed(job), progress));
  ResultsOf<Job> results(job.parts());
  for (size_t first = 0; first < shares.size(); ++first) {
    ResultsOf<Job> share;
    Unpack(shares[first], share);
    for (size_t i = 0; i < share.size(); ++i)
      results[first + i * shares.size()] = std::move(share[i]);
  }
  return results;
}

}  // namespace orrery

#endif  // ORRERY_CORE_LINALG_ERRAND_H_
