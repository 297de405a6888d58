// A run of the program orrery-mesh, which has VTK's readers. That keeps their
// weight, and their crashes, out of this process. client/mesh/main.cc describes
// what the two say to each other.

#ifndef ORRERY_CORE_FORMATS_MESH_DECODER_H_
#define ORRERY_CORE_FORMATS_MESH_DECODER_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/bytes.h"
#include "nlohmann/json.hpp"

namespace orrery {

class MeshDecoder {
 public:
  // It will append what it decodes to the file `scratch`.
  static absl::StatusOr<std::unique_ptr<MeshDecoder>> Start(
      const std::vector<std::string>& paths, int scratch);
  // Ends the program.
  ~MeshDecoder();

  absl::Status Send(const nlohmann::json& request);
  // Fails with the message of a reply that has an "error".
  absl::StatusOr<nlohmann::json> Receive();

 private:
  MeshDecoder() = default;

  pid_t process_ = 0;
  FileHandle socket_;
};

}  // namespace orrery

#endif  // ORRERY_CORE_FORMATS_MESH_DECODER_H_
