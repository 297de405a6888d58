#include "client/cli/program.h"

#include <algorithm>
#include <cstdio>

#include "absl/synchronization/mutex.h"
#include "client/cli/interrupt.h"
#include "client/cli/parser.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/base/status.h"
#include "core/linalg/blas.h"
#include "core/linalg/parallel.h"
#include "hwy/nanobenchmark.h"
#include "server/service/blas_hooks.h"
#include "server/service/container.h"
#include "server/store/errors.h"

// As it loads, Highway measures the clock for benchmarks that we never run.
// That would take a tenth of the program's start.
uint64_t hwy::platform::TimerResolution() { return 1; }

namespace orrery::cli {
namespace {

enum ExitStatus { kDone = 0, kFailed = 1, kWrongInput = 2, kDiverged = 3 };

constexpr int64_t kMaxThreads = 4096;

absl::Status Apply(const GlobalOptions& options) {
  if (options.seed.value_or(0) < 0) {
    return InvalidArgument("--seed is {}, but must not be negative",
                           *options.seed);
  }
  if (!options.threads) {
    LimitThreadsTo(ReadAllowance());
    return absl::OkStatus();
  }
  if (*options.threads < 1 || *options.threads > kMaxThreads) {
    return InvalidArgument("--threads is {}, but must be from 1 to {}",
                           *options.threads, kMaxThreads);
  }
  SetThreadLimit(static_cast<int>(*options.threads));
  return absl::OkStatus();
}

absl::StatusOr<ExitStatus> Run(int argc, const char* const* argv,
                               const Commands& commands, Readers* readers) {
  GlobalOptions options;
  ASSIGN_OR_RETURN(Command* const command,
                   ParseCommandLine(argc, argv, options.Arguments(), commands));
  if (command == nullptr) return kDone;
  RETURN_IF_ERROR(Apply(options));
  CatchInterrupts();
  Session session(options, readers);
  RETURN_IF_ERROR(command->Run(session));
  if (std::fflush(stdout) != 0) return FileError("write", "standard output");
  return session.diverged() ? kDiverged : kDone;
}

ExitStatus Report(const absl::Status& error) {
  // Not fmt::print, which throws if the terminal has gone or the disk is full.
  (void)std::fprintf(stderr, "orrery: %s\n",
                     WithFlags(std::string(error.message())).c_str());
  const bool users_mistake =
      absl::IsInvalidArgument(error) || absl::IsNotFound(error) ||
      absl::IsAlreadyExists(error) || absl::IsFailedPrecondition(error) ||
      absl::IsOutOfRange(error);
  return users_mistake ? kWrongInput : kFailed;
}

}  // namespace

Commands AllCommands() {
  Commands commands;
  for (const Commands& some :
       {DemoCommands(),        SimulateCommands(),  InspectCommands(),
        DataCommands(),        AutoCommands(),      AtlasCommands(),
        CnmCommands(),         KoopmanCommands(),   ProjectCommands(),
        ForecastCommands(),    PropagateCommands(), SensorCommands(),
        DerivativeCommands(),  EvaluateCommands(),  ReportCommands(),
        ReconstructCommands(), AttachCommands(),    ModelCommands(),
        TransferCommands(),    BackupCommands(),    JobCommands(),
        ServeCommands()}) {
    commands.insert(commands.end(), some.begin(), some.end());
  }
  return commands;
}

int RunProgram(int argc, const char* const* argv, const Commands& commands,
               Readers* readers) {
  // Debian's Abseil would take one global lock for each of ours.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  PrepareBlas();
  LimitBlasBuffers();
  LimitArenas();
  KeepFreedMemory();
  const auto outcome =
      Guarded([&] { return Run(argc, argv, commands, readers); });
  return outcome.ok() ? *outcome : Report(outcome.status());
}

}  // namespace orrery::cli
