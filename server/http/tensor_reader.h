#ifndef ORRERY_SERVER_HTTP_TENSOR_READER_H_
#define ORRERY_SERVER_HTTP_TENSOR_READER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "orrery/v1/tensor.pb.h"
#include "server/http/json_token.h"

namespace orrery {

// Whether a Tensor field holds whole numbers, which JSON does not tell from
// others.
bool HoldsIntegers(const google::protobuf::FieldDescriptor& field);

// Fills a tensor from the tokens of nested lists. An element is a number,
// {"real": ..., "imag": ...}, or null, which becomes NaN.
class TensorReader {
 public:
  // Messages call the tensor `place`.
  TensorReader(std::string place, bool integers, v1::Tensor& tensor);

  absl::Status Take(const JsonToken& token);
  // Whether the outermost list has closed.
  bool done() const { return index_.empty(); }
  bool saw_null() const { return saw_null_; }

 private:
  // Of the element that comes next, or of the list at that depth.
  std::string Place(size_t depth) const;
  absl::Status Refuse(const JsonToken& token, std::string_view wanted) const;
  absl::Status TakeElement(const JsonToken& token);
  absl::Status TakeComplexPart(const JsonToken& token);
  absl::Status CloseList();
  void MakeComplex();
  void Append(double real, double imag);

  const std::string place_;
  v1::Tensor& tensor_;
  // The position in each open list.
  std::vector<int64_t> index_;
  // Empty until the first element or the first end of a list gives the number
  // of axes. A length is -1 until a list on that axis has ended.
  std::vector<int64_t> shape_;
  bool saw_null_ = false;
  // Inside a complex number: its two parts, and which the last key named.
  std::optional<std::array<std::optional<double>, 2>> parts_;
  size_t part_ = 0;
};

}  // namespace orrery

#endif  // ORRERY_SERVER_HTTP_TENSOR_READER_H_
