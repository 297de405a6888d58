// Messages to and from the types of core/. What comes from a message is
// validated.

#ifndef ORRERY_PROTO_CONVERT_CONVERT_H_
#define ORRERY_PROTO_CONVERT_CONVERT_H_

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/array.h"
#include "core/data/layout.h"
#include "core/data/snapshots.h"
#include "orrery/v1/dataset.pb.h"
#include "orrery/v1/tensor.pb.h"

namespace orrery {

// The most points that a state may have.
inline constexpr Index kMaxStatePoints = Index{1} << 28;

using TrajectoryList = google::protobuf::RepeatedPtrField<v1::Trajectory>;

// Text as a message's string field needs it: bytes that are not UTF-8, as in
// some file names, become U+FFFD.
std::string ToUtf8(std::string_view text);

v1::Tensor ToProto(const Array& array);
absl::StatusOr<Array> FromProto(const v1::Tensor& tensor);

// Fails unless the layout's fields agree and are within the limits.
absl::Status CheckLayout(const StateLayout& layout);

v1::Layout ToProto(const StateLayout& layout);
absl::StatusOr<StateLayout> FromProto(const v1::Layout& message);
// For Layout.mesh, which ToProto leaves out.
std::string PackMesh(const Mesh& mesh);

v1::Clock ToProto(const RowClock& clock);
absl::StatusOr<RowClock> FromProto(const v1::Clock& message);

// The length, origin and clock of each trajectory.
TrajectoryList DescribeTrajectories(const Snapshots& snapshots);

// The step of --rows with which some v1::Trajectory were read. The longest
// tells, since one of a single row has none.
template <typename Trajectories>
Index RowStepOf(const Trajectories& trajectories) {
  const auto longest =
      std::ranges::max_element(trajectories, {}, &v1::Trajectory::snapshots);
  return longest == trajectories.end()
             ? 1
             : std::max<Index>(1, longest->row_step());
}

// The same with their layout and size, as a data set without a name.
v1::Dataset DescribeDataset(const Snapshots& snapshots);

// The reverse. `source_of` gives the values of a range of the data set's rows.
absl::StatusOr<Snapshots> FromProto(
    const v1::Dataset& dataset,
    const std::function<std::shared_ptr<const Source>(Range)>& source_of);

// What a request's selection keeps of a data set.
absl::StatusOr<Snapshots> Select(const Snapshots& data,
                                 const v1::Selection& selection);

}  // namespace orrery

#endif  // ORRERY_PROTO_CONVERT_CONVERT_H_
