#include "core/formats/writer.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/write/sink.h"

namespace orrery {

std::vector<Index> SinkSpec::Shape(Index rows) const {
  std::vector<Index> shape = {rows};
  if (const auto steps = options.steps_per_member) {
    shape = {rows / *steps, *steps};
  }
  for (const Index length : layout.shape) shape.push_back(length);
  return shape;
}

Index SinkSpec::ChunkRows() const {
  return std::min(1 + (1 << 13) / layout.points(),
                  options.steps_per_member.value_or(INT64_MAX));
}

double SinkSpec::TimeOf(Index step) const {
  const auto& [first, own] = *std::prev(options.clocks.upper_bound(step));
  const double time = own.TimeOf(step - first);
  if (own.unit == clock().unit && own.epoch == clock().epoch) return time;
  return clock().TimeAt(own.InstantAt(time));
}

std::vector<MemberRows> SinkSpec::SplitByMember(Index written,
                                                Index count) const {
  const Index period = options.steps_per_member.value_or(INT64_MAX);
  std::vector<MemberRows> parts;
  for (Index done = 0; done < count; done += parts.back().steps.size()) {
    const Index step = (written + done) % period;
    parts.push_back({(written + done) / period,
                     {step, std::min(step + count - done, period)},
                     done});
  }
  return parts;
}

absl::StatusOr<StateWriter> StateWriter::Create(const std::string& path,
                                                StateLayout layout,
                                                const WriteOptions& options) {
  if (options.steps_per_member.value_or(1) < 1) {
    return InvalidArgument("cannot write {}: a member has no steps", path);
  }
  const std::map<std::string, decltype(&MakeNpySink)> makers = {
      {".npy", MakeNpySink}, {".npz", MakeNpzSink},   {".csv", MakeCsvSink},
      {".h5", MakeHdf5Sink}, {".hdf5", MakeHdf5Sink}, {".nc", MakeNetcdfSink},
      {".vtu", MakeVtuSink}, {".pvd", MakePvdSink}};
  const auto maker = makers.find(
      absl::AsciiStrToLower(std::filesystem::path(path).extension().string()));
  if (maker == makers.end()) {
    return InvalidArgument(
        "cannot write {}: its name must end in .npy, .npz, .csv, .h5, .nc, "
        ".vtu or .pvd",
        path);
  }
  ASSIGN_OR_RETURN(auto file, PendingFile::Create(path));
  SinkSpec spec = {std::move(file), layout, options};
  spec.options.clocks.try_emplace(
      0, RowClock{options.start_time, layout.step(), layout.time_unit});
  auto sink = maker->second(spec);
  RETURN_IF_ERROR(sink->Open());
  return StateWriter(std::move(layout), options, std::move(sink));
}

StateWriter::StateWriter(StateLayout layout, const WriteOptions& options,
                         std::unique_ptr<StateSink> sink)
    : layout_(std::move(layout)), options_(options), sink_(std::move(sink)) {}

StateWriter::StateWriter(StateWriter&&) noexcept = default;
StateWriter& StateWriter::operator=(StateWriter&&) noexcept = default;
StateWriter::~StateWriter() = default;

absl::Status StateWriter::Append(ConstMatrixRef states) {
  if (states.cols() != layout_.size()) {
    return InvalidArgument("a state to write has {} values, but needs {}",
                           states.cols(), layout_.size());
  }
  const Index step = 1 + (1 << 15) / layout_.points();
  for (Index row = 0; row < states.rows(); row += step) {
    RETURN_IF_ERROR(sink_->Append(
        rows_ + row, layout_.Unmask(states.middleRows(
                         row, std::min(step, states.rows() - row)))));
  }
  rows_ += states.rows();
  return absl::OkStatus();
}

absl::Status StateWriter::Finish(const Progress& progress) {
  const Matrix missing = Matrix::Constant(1, layout_.size(), NAN);
  while (rows_ % options_.steps_per_member.value_or(1) != 0) {
    RETURN_IF_ERROR(Append(missing));
  }
  return sink_->Finish(rows_, progress);
}

bool StateWriter::stores_dt() const { return sink_->stores_dt(); }

}  // namespace orrery
