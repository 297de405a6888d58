#include "core/formats/mesh/decoder.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "core/base/status.h"

namespace orrery {
namespace {

// Beside this program, or else on the PATH.
std::string DecoderPath() {
  std::error_code unknown;
  const auto beside = std::filesystem::read_symlink("/proc/self/exe", unknown)
                          .replace_filename("orrery-mesh");
  return std::filesystem::exists(beside, unknown) ? beside.string()
                                                  : "orrery-mesh";
}

absl::Status DecoderEnded() {
  return InvalidArgument(
      "VTK's reader broke off, so it is damaged or cut short");
}

}  // namespace

absl::StatusOr<std::unique_ptr<MeshDecoder>> MeshDecoder::Start(
    const std::vector<std::string>& paths, int scratch) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("cannot start orrery-mesh");
  std::unique_ptr<MeshDecoder> decoder(new MeshDecoder);
  decoder->socket_.reset(fdopen(ends[0], "r"));
  std::vector<std::string> words = {DecoderPath()};
  words.insert(words.end(), paths.begin(), paths.end());
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, scratch, STDOUT_FILENO);
  const int error = posix_spawnp(&decoder->process_, arguments[0], &actions,
                                 nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error == 0) return decoder;
  decoder->process_ = 0;
  errno = error;
  if (error != ENOENT) return SystemError("cannot start orrery-mesh");
  return Error(absl::StatusCode::kFailedPrecondition,
               "CFD cases and mesh files are read by orrery-mesh, which is not "
               "built. In "
               "Orrery's source folder, run: ./run build --mesh");
}

MeshDecoder::~MeshDecoder() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

absl::Status MeshDecoder::Send(const nlohmann::json& request) {
  const std::string line =
      request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
      "\n";
  const auto sent =
      send(fileno(socket_.get()), line.data(), line.size(), MSG_NOSIGNAL);
  return sent == std::ssize(line) ? absl::OkStatus() : DecoderEnded();
}

absl::StatusOr<nlohmann::json> MeshDecoder::Receive() {
  std::string line;
  for (int c = 0; (c = std::getc(socket_.get())) != '\n';
       line.push_back(static_cast<char>(c))) {
    if (c == EOF) return DecoderEnded();
  }
  nlohmann::json reply =
      nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!reply.is_object()) return DecoderEnded();
  if (reply.contains("error"))
    return InvalidArgument("{}", reply["error"].get<std::string>());
  return reply;
}

}  // namespace orrery
