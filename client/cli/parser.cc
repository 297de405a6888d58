#include "client/cli/parser.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "fmt/format.h"
#include "proto/convert/convert.h"

namespace orrery::cli {
namespace {

const std::map<std::string, std::string>& GroupSummaries() {
  static const std::map<std::string, std::string> summaries = {
      {"data", "Keep recordings in the store as data sets"},
      {"fit", "Fit a model to recordings and store it"},
      {"sweep", "Compare the settings of a family on held-out data"},
  };
  return summaries;
}

// Numbers are read here, as CLI11 would take 010 for 8.
void Assign(const std::string& name, const std::string& text,
            std::optional<int64_t>& value) {
  if (!absl::SimpleAtoi(text, &value.emplace())) {
    throw CLI::ValidationError(
        fmt::format("{} is '{}', but must be a whole number", name, text));
  }
}

void Assign(const std::string& name, const std::string& text,
            std::optional<double>& value) {
  if (!absl::SimpleAtod(text, &value.emplace())) {
    throw CLI::ValidationError(
        fmt::format("{} is '{}', but must be a number", name, text));
  }
}

void Assign(const std::string& /*name*/, const std::string& text,
            std::string& value) {
  value = text;
}

CLI::Option* Declare(CLI::App& app, const std::string& name, bool* flag) {
  return app.add_flag(name, *flag);
}

CLI::Option* Declare(CLI::App& app, const std::string& name,
                     std::vector<std::string>* list) {
  return app.add_option(name, *list)->allow_extra_args(!name.starts_with('-'));
}

template <typename T>
CLI::Option* Declare(CLI::App& app, const std::string& name, T* value) {
  return app.add_option_function<std::string>(
      name, [=](const std::string& text) { Assign(name, text, *value); });
}

bool IsPath(const Argument& argument) {
  return std::ranges::any_of(std::array{"FILE", "DIR", "DATA", "ADDRESS"},
                             [&](const char* word) {
                               return absl::StrContains(argument.syntax, word);
                             });
}

void Declare(CLI::App& app, const std::vector<Argument>& arguments) {
  for (const Argument& argument : arguments) {
    const std::pair<std::string, std::string> name_and_value =
        absl::StrSplit(argument.syntax, ' ');
    CLI::Option* option = std::visit(
        [&](auto* target) {
          return Declare(app, name_and_value.first, target);
        },
        argument.target);
    if (!IsPath(argument)) option->transform(ToUtf8);
    if (argument.from_environment) {
      option->envname(absl::AsciiStrToUpper(absl::StrReplaceAll(
          name_and_value.first, {{"--", "ORRERY_"}, {"-", "_"}})));
    }
    option->description(argument.help)
        ->type_name(name_and_value.second)
        ->required(argument.required);
  }
}

CLI::App* AddCommand(CLI::App& program, const Usage& usage,
                     std::map<std::string, CLI::App*>& groups) {
  const std::vector<std::string> words = absl::StrSplit(usage.name, ' ');
  CLI::App* parent = &program;
  if (words.size() > 1) {
    CLI::App*& group = groups[words[0]];
    if (group == nullptr) {
      group = program.add_subcommand(words[0], GroupSummaries().at(words[0]))
                  ->footer("");
    }
    parent = group;
  }
  CLI::App* app = parent->add_subcommand(words.back(), usage.summary);
  Declare(*app, usage.arguments);
  app->footer(fmt::format(
      "Example:\n  {}\n\n`orrery --help` has the options of all commands.",
      usage.example));
  return app;
}

// The last command or group that the line names, and its words.
std::pair<CLI::App*, std::string> Reached(CLI::App& program) {
  CLI::App* app = &program;
  std::string words = "orrery";
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += " " + app->get_name();
  }
  return {app, words};
}

}  // namespace

absl::StatusOr<Command*> ParseCommandLine(int argc, const char* const* argv,
                                          const std::vector<Argument>& global,
                                          const Commands& commands) {
  CLI::App program(
      "Orrery turns recordings of dynamical systems into small, fast models.",
      "orrery");
  program.set_version_flag("--version", "orrery " ORRERY_VERSION);
  program.fallthrough()->require_subcommand(0, 1)->group("Commands");
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.footer(
      "Start with `orrery demo`. `orrery COMMAND --help` has an example.");
  Declare(program, global);
  std::map<std::string, CLI::App*> groups;
  std::map<const CLI::App*, Command*> by_app;
  for (const auto& command : commands) {
    by_app[AddCommand(program, command->Describe(), groups)] = command.get();
  }

  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    const auto [app, words] = Reached(program);
    if (request.get_name() == "CallForVersion" || app == &program) {
      program.exit(request);
    } else {
      fmt::print("{}", app->help(words.substr(0, words.rfind(' '))));
    }
    return nullptr;
  } catch (const CLI::ParseError& error) {
    return InvalidArgument("{}. See `{} --help`", error.what(),
                           Reached(program).second);
  }
  const auto [app, words] = Reached(program);
  if (by_app.contains(app)) return by_app[app];
  std::vector<std::string> names;
  for (const CLI::App* choice : app->get_subcommands({})) {
    names.push_back(choice->get_name());
  }
  return InvalidArgument("name a command: {}. See `{} --help`",
                         fmt::join(names, ", "), words);
}

}  // namespace orrery::cli
