#include "client/cli/parser.h"

#include <algorithm>
#include <array>
#include <filesystem>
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
bool Read(absl::string_view text, int64_t& value) {
  return absl::SimpleAtoi(text, &value);
}

bool Read(absl::string_view text, double& value) {
  return absl::SimpleAtod(text, &value);
}

template <typename T>
constexpr const char* kWhole = std::is_integral_v<T> ? "whole " : "";

template <typename T>
CLI::Option* Declare(CLI::App& app, const std::string& name,
                     const Setter<T>& set) {
  return app.add_option_function<std::string>(
      name, [=](const std::string& text) {
        T value = 0;
        if (Read(text, value)) return set(value);
        throw CLI::ValidationError(fmt::format(
            "{} is '{}', but must be a {}number", name, text, kWhole<T>));
      });
}

template <typename T>
CLI::Option* Declare(CLI::App& app, const std::string& name,
                     const ListSetter<T>& list) {
  return app.add_option_function<std::string>(
      name, [=](const std::string& text) {
        for (const absl::string_view entry :
             absl::StrSplit(text, ',', absl::SkipWhitespace())) {
          T value = 0;
          if (!Read(entry, value)) {
            throw CLI::ValidationError(fmt::format(
                "{} is '{}', but must be {}numbers with commas between them",
                name, text, kWhole<T>));
          }
          list.add(value);
        }
      });
}

template <typename T>
CLI::Option* Declare(CLI::App& app, const std::string& name,
                     std::optional<T>* value) {
  return Declare(app, name, Setter<T>([value](T given) { *value = given; }));
}

CLI::Option* Declare(CLI::App& app, const std::string& name,
                     const Setter<bool>& set) {
  return app.add_flag_callback(name, [set] { set(true); });
}

CLI::Option* Declare(CLI::App& app, const std::string& name, bool* flag) {
  return app.add_flag(name, *flag);
}

CLI::Option* Declare(CLI::App& app, const std::string& name,
                     std::vector<std::string>* list) {
  return app.add_option(name, *list);
}

CLI::Option* Declare(CLI::App& app, const std::string& name,
                     std::string* value) {
  return app.add_option_function<std::string>(
      name, [value](const std::string& text) { *value = text; });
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
        [&](const auto& target) {
          return Declare(app, name_and_value.first, target);
        },
        argument.target);
    if (argument.syntax.starts_with('-'))
      option->allow_extra_args(argument.syntax.ends_with("DATA...") ||
                               argument.syntax.ends_with("FILE..."));
    if (!IsPath(argument)) option->transform(ToUtf8);
    if (argument.from_environment) {
      option->envname(absl::AsciiStrToUpper(absl::StrReplaceAll(
          name_and_value.first, {{"--", "ORRERY_"}, {"-", "_"}})));
    }
    option->description(argument.help)
        ->type_name(name_and_value.second == "DATA..." ? "DATA"
                                                       : name_and_value.second)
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

// "atlas, cnm, koopman".
std::string MembersOf(CLI::App& group) {
  std::vector<std::string> names;
  for (const CLI::App* member : group.get_subcommands({})) {
    names.push_back(member->get_name());
  }
  return fmt::to_string(fmt::join(names, ", "));
}

bool LooksLikeData(const std::string& word) {
  std::error_code error;
  return word.starts_with("dataset:") ||
         std::filesystem::path(word).has_extension() ||
         std::filesystem::is_regular_file(word, error);
}

// What is wrong with a line that CLI11 refused. Its own words mislead where a
// command is unknown, or a file has taken the place of the name before it.
std::string Diagnose(CLI::App& program, const CLI::ParseError& error) {
  const auto [app, words] = Reached(program);
  const std::vector<std::string> extra = program.remaining(/*recurse=*/true);
  if (const std::string members = MembersOf(*app);
      !members.empty() && !extra.empty() && !extra[0].starts_with('-')) {
    return fmt::format("there is no `{} {}`. Name one of {}", words, extra[0],
                       members);
  }
  const std::vector<CLI::Option*> places = app->get_options(
      [](const CLI::Option* option) { return option->get_positional(); });
  if (places.size() > 1 && places[0]->count() == 1 &&
      places[1]->get_required() && places[1]->count() == 0 &&
      (places[1]->get_name() == "DATA" || places[1]->get_name() == "FILE") &&
      LooksLikeData(places[0]->results()[0])) {
    return fmt::format("the {1} before {2} is missing, as in `{0} {1} {2}`",
                       words, places[0]->get_name(), places[0]->results()[0]);
  }
  return error.what();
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
    return InvalidArgument("{}. See `{} --help`", Diagnose(program, error),
                           Reached(program).second);
  }
  const auto [app, words] = Reached(program);
  if (by_app.contains(app)) return by_app[app];
  return InvalidArgument("name a command: {}. See `{} --help`", MembersOf(*app),
                         words);
}

}  // namespace orrery::cli
