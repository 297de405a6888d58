// A command of the program. It declares its arguments as data, so that only
// parser.cc includes the command-line library.

#ifndef ORRERY_CLIENT_CLI_COMMAND_H_
#define ORRERY_CLIENT_CLI_COMMAND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"

namespace orrery::cli {

class Session;

// Hands an option's value to a request's setter: see Into.
template <typename T>
using Setter = std::function<void(T)>;

// For an option that is a list with commas, such as 2,3,5: gets each entry.
template <typename T>
struct ListSetter {
  Setter<T> add;
};

template <typename Message, typename T>
Setter<T> Into(Message& message, void (Message::*set)(T)) {
  return std::bind_front(set, &message);
}

template <typename Message, typename T>
ListSetter<T> EachInto(Message& message, void (Message::*add)(T)) {
  return {Into(message, add)};
}

struct Argument {
  // "--steps N", "-o,--output FILE", "--all", or "MODEL" for a positional one.
  // A FILE, DIR, DATA or ADDRESS keeps its bytes; other text is made UTF-8, as
  // messages need it.
  std::string syntax;
  // Where its value goes. An option that fills a vector may be repeated and, if
  // its syntax ends in "DATA..." or "FILE...", takes all the words that follow
  // it.
  std::variant<bool*, std::string*, std::vector<std::string>*,
               std::optional<int64_t>*, std::optional<double>*, Setter<bool>,
               Setter<int64_t>, Setter<double>, ListSetter<int64_t>,
               ListSetter<double>>
      target;
  std::string help;
  bool required = false;
  // Whether --some-name can also be set as ORRERY_SOME_NAME.
  bool from_environment = false;
};

inline std::vector<Argument> FromEnvironment(std::vector<Argument> arguments) {
  for (Argument& argument : arguments) argument.from_environment = true;
  return arguments;
}

inline constexpr bool kRequired = true;

inline Argument ModelArgument(std::string* model) {
  return {"MODEL", model, "NAME (its newest version), NAME@3 or NAME@alias",
          kRequired};
}

struct Usage {
  // "list", or with its group, "fit atlas".
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Argument> arguments = {};

  Usage&& With(const std::vector<Argument>& more) && {
    arguments.insert(arguments.end(), more.begin(), more.end());
    return std::move(*this);
  }
};

class Command {
 public:
  virtual ~Command() = default;

  // The arguments point into this object.
  virtual Usage Describe() = 0;
  virtual absl::Status Run(Session& session) = 0;
};

using Commands = std::vector<std::shared_ptr<Command>>;

template <typename... Each>
Commands Make() {
  return {std::make_shared<Each>()...};
}

// Each is defined in its file under commands/, and called in program.cc.
Commands DemoCommands();
Commands SimulateCommands();
Commands InspectCommands();
Commands DataCommands();
Commands AutoCommands();
Commands AtlasCommands();
Commands CnmCommands();
Commands KoopmanCommands();
Commands ProjectCommands();
Commands ForecastCommands();
Commands PropagateCommands();
Commands SensorCommands();
Commands DerivativeCommands();
Commands EvaluateCommands();
Commands ReportCommands();
Commands ReconstructCommands();
Commands AttachCommands();
Commands ModelCommands();
Commands TransferCommands();
Commands BackupCommands();
Commands JobCommands();
Commands ServeCommands();

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_COMMAND_H_
