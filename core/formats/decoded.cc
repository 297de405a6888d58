#include "core/formats/decoded.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/formats/readers.h"

namespace orrery {
namespace {

constexpr Index kPieceBytes = Index{4} << 20;

// The array, cut into pieces that each fill one stretch of its bytes: one index
// of each axis before `axis_`, whole chunks of that one, and all of the rest.
class Pieces {
 public:
  Pieces(SparseScratch scratch, const StoredArray& array,
         const std::vector<Index>& chunk, Decoder decoder)
      : scratch_(std::move(scratch)),
        shape_(array.shape),
        decoder_(std::move(decoder)) {
    while (axis_ + 1 < shape_.size() && chunk[axis_] == 1 &&
           array.strides[axis_] > kPieceBytes) {
      ++axis_;
    }
    stride_ = array.strides[axis_];
    length_ =
        chunk[axis_] * std::max<Index>(1, kPieceBytes / stride_ / chunk[axis_]);
    per_line_ = (shape_[axis_] + length_ - 1) / length_;
    done_ = std::vector<std::atomic<bool>>(
        PieceAt(shape_[0] * array.strides[0] - 1) + 1);
  }
  Pieces(const Pieces&) = delete;
  Pieces& operator=(const Pieces&) = delete;
  ~Pieces() {
    const LibraryLock lock;
    decoder_ = nullptr;
  }

  absl::Status Fill(const char* begin, const char* end) {
    const Index last = PieceAt(end - 1 - scratch_.data());
    for (Index i = PieceAt(begin - scratch_.data()); i <= last; ++i) {
      if (done_[i]) continue;
      const LibraryLock lock;
      if (done_[i]) continue;
      RETURN_IF_ERROR(DecodePiece(i));
      done_[i] = true;
    }
    return absl::OkStatus();
  }

 private:
  Index PieceAt(Index byte) const {
    const Index index = byte / stride_;
    return index / shape_[axis_] * per_line_ + index % shape_[axis_] / length_;
  }

  absl::Status DecodePiece(Index piece) {
    std::vector<Index> start(shape_.size());
    std::vector<Index> count = shape_;
    start[axis_] = piece % per_line_ * length_;
    count[axis_] = std::min(length_, shape_[axis_] - start[axis_]);
    Index line = piece / per_line_;
    const Index first = (line * shape_[axis_] + start[axis_]) * stride_;
    for (size_t axis = axis_; axis-- > 0; line /= shape_[axis]) {
      start[axis] = line % shape_[axis];
      count[axis] = 1;
    }
    RETURN_IF_ERROR(scratch_.Reserve({first, first + count[axis_] * stride_}));
    return decoder_(start, count, scratch_.data() + first);
  }

  SparseScratch scratch_;
  std::vector<Index> shape_;
  Decoder decoder_;
  size_t axis_ = 0;
  Index stride_ = 0;    // Of that axis, in bytes.
  Index length_ = 0;    // Of a piece along it.
  Index per_line_ = 0;  // Pieces along it.
  std::vector<std::atomic<bool>> done_;
};

}  // namespace

absl::StatusOr<StoredArray> Decode(ElementType type, std::vector<Index> shape,
                                   const std::vector<Index>& chunk,
                                   Decoder decoder) {
  ASSIGN_OR_RETURN(const Index size, CountBytes(shape, type));
  if (size <= Spool::kMemoryBytes) {
    ASSIGN_OR_RETURN(const Scratch scratch, Scratch::Create(type, shape));
    RETURN_IF_ERROR(
        decoder(std::vector<Index>(shape.size()), shape, scratch.data));
    return scratch.array;
  }
  ASSIGN_OR_RETURN(SparseScratch scratch, SparseScratch::Create(size));
  ASSIGN_OR_RETURN(StoredArray array,
                   StoredArray::Create({AsBytes(scratch.data(), size)}, type,
                                       std::move(shape)));
  const auto pieces = std::make_shared<Pieces>(std::move(scratch), array, chunk,
                                               std::move(decoder));
  array.owner = pieces;
  array.fill = std::bind_front(&Pieces::Fill, pieces);
  return array;
}

}  // namespace orrery
