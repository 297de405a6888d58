// Making and reading tensors, and sending them in parts.

#ifndef ORRERY_PROTO_WIRE_TENSOR_H_
#define ORRERY_PROTO_WIRE_TENSOR_H_

#include <functional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "orrery/v1/tensor.pb.h"
#include "proto/wire/stream.h"

namespace orrery {

// Takes a whole tensor, or one block of a result's rows.
using TensorSink =
    std::function<absl::Status(const std::string& name, v1::Tensor tensor)>;

// The bytes that a tensor's shape and type call for. Fails if either is
// impossible.
absl::StatusOr<int64_t> DeclaredBytes(const v1::Tensor& tensor);

// Fails unless the tensor holds exactly those bytes.
absl::Status CheckTensor(const v1::Tensor& tensor);

v1::Tensor ToTensor(ConstMatrixRef matrix);

// A FLOAT64 or COMPLEX128 tensor (rows, ...) with its other axes flattened. A
// complex number takes two columns.
absl::StatusOr<Matrix> ToMatrix(const v1::Tensor& tensor);

// Some of the rows of a tensor that has passed CheckTensor.
v1::Tensor SliceRows(const v1::Tensor& tensor, Range rows);

// Adds the rows of `block` to `whole`, which may be empty.
void AppendRows(v1::Tensor block, v1::Tensor& whole);

absl::Status SendInParts(const std::string& name, v1::Tensor tensor,
                         const Sink<v1::TensorPart>& sink);

// Sends tensors in the `array` field of a stream's messages. `sink` must
// outlive the result.
template <typename Message>
TensorSink ArraysTo(const Sink<Message>& sink) {
  return [&sink](const std::string& name, v1::Tensor tensor) {
    return SendInParts(name, std::move(tensor), [&](v1::TensorPart part) {
      Message message;
      *message.mutable_array() = std::move(part);
      return sink(std::move(message));
    });
  };
}

// Puts parts together again. Its memory grows with the bytes that arrive, not
// with the sizes that they declare.
class TensorJoiner {
 public:
  // `sink` gets each tensor when it is complete.
  explicit TensorJoiner(TensorSink sink) : sink_(std::move(sink)) {}

  absl::Status Add(v1::TensorPart part);
  // Fails if the stream ended inside a tensor.
  absl::Status Finish() const;

 private:
  TensorSink sink_;
  std::string name_;  // Empty between tensors.
  v1::Tensor tensor_;
  int64_t declared_bytes_ = 0;
};

}  // namespace orrery

#endif  // ORRERY_PROTO_WIRE_TENSOR_H_
