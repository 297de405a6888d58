#include "tests/end_to_end/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <thread>
#include <utility>

#include "absl/strings/str_split.h"
#include "core/formats/npz.h"
#include "core/formats/open.h"
#include "core/formats/writer.h"

namespace orrery {
namespace {

std::vector<char*> Pointers(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(const ScratchFolder& folder, Words command, Words settings) {
  settings.push_back("HOME=" + folder.path());
  settings.push_back("TMPDIR=" + folder.path());
  settings.emplace_back("ORRERY_HTTP=127.0.0.1:0");  // Tests run side by side.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.path().c_str());
  posix_spawn_file_actions_addopen(&actions, 1, (logs_ / "out").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, (logs_ / "err").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  const int error =
      posix_spawn(&pid_, command[0].c_str(), &actions, nullptr,
                  Pointers(command).data(), Pointers(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

Process::~Process() {
  if (pid_ > 0) Stop(SIGKILL);
}

Outcome Process::Wait() {
  int status = 0;
  if (pid_ > 0) waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          out(), logs_.Read("err")};
}

void Process::Signal(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

Outcome Process::Stop(int signal) {
  Signal(signal);
  return Wait();
}

void FeedPipe(const std::string& path, const std::string& bytes,
              const std::function<void()>& meanwhile) {
  int pipe = -1;
  ASSERT_TRUE(Eventually([&] {  // This fails while nobody reads.
    return (pipe = open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0;
  }));
  meanwhile();
  fcntl(pipe, F_SETFL, 0);
  EXPECT_EQ(write(pipe, bytes.data(), bytes.size()), std::ssize(bytes));
  close(pipe);
}

bool Eventually(const std::function<bool()>& condition) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

std::unique_ptr<Process> ProgramTest::Start(const std::string& line,
                                            const Words& settings) const {
  Words command = absl::StrSplit(line, ' ', absl::SkipEmpty());
  command.insert(command.begin(), ORRERY_PROGRAM);
  if (server != nullptr) command.insert(command.end(), {"--server", address});
  return std::make_unique<Process>(folder, command, settings);
}

Outcome ProgramTest::Run(const std::string& line, const Words& settings) const {
  return Start(line, settings)->Wait();
}

nlohmann::json ProgramTest::Json(const std::string& line) const {
  const Outcome outcome = Run(line + " --json");
  EXPECT_EQ(outcome.status, 0) << line << "\n" << outcome.err;
  return nlohmann::json::parse(outcome.out);
}

void ProgramTest::ExpectRefusal(const std::string& line,
                                const std::string& cause) const {
  const Outcome outcome = Run(line);
  EXPECT_EQ(outcome.status, 2) << line;
  EXPECT_THAT(outcome.err, testing::HasSubstr(cause)) << line;
  EXPECT_EQ(outcome.out, "") << line;
}

void ProgramTest::StartServer() {
  server = Start("serve --grpc 127.0.0.1:0 --json");
  ASSERT_TRUE(Eventually([&] { return server->out().ends_with('\n'); }));
  address = nlohmann::json::parse(server->out()).at("grpc");
}

Outcome ProgramTest::StopServer(int signal) {
  return std::exchange(server, nullptr)->Stop(signal);
}

std::string ProgramTest::Token() const {
  const std::string line = folder.Read(store + "/token");
  return line.substr(0, line.find('\n'));
}

void ProgramTest::Save(const std::string& name, ConstMatrixRef values) const {
  StateLayout layout;
  layout.shape = {values.cols()};
  Save(name, values, layout);
}

void ProgramTest::Save(const std::string& name, ConstMatrixRef values,
                       const StateLayout& layout) const {
  ASSERT_OK_AND_ASSIGN(StateWriter writer,
                       StateWriter::Create(folder / name, layout));
  ASSERT_OK(writer.Append(values));
  ASSERT_OK(writer.Finish());
}

Matrix ProgramTest::Load(const std::string& name, const std::string& variable,
                         const std::string& rows) const {
  OpenOptions options = {.rows = ParseSlice(rows).value()};
  if (!variable.empty()) options.variables = {variable};
  const Snapshots data = OpenFiles({folder / name}, options).value().snapshots;
  return data.Read({0, data.rows()}).value();
}

StateLayout ProgramTest::LayoutOf(const std::string& name) const {
  StateLayout layout = OpenFiles({folder / name}).value().snapshots.layout();
  layout.variables.clear();  // Each format has its own.
  return layout;
}

NamedArrays ProgramTest::Arrays(const std::string& name) const {
  return ReadNamedArrays(folder / name).value();
}

Matrix Waves(Index rows, Index points) {
  return Matrix::NullaryExpr(rows, points, [=](Index t, Index j) {
    const double x = 2 * M_PI * static_cast<double>(j) / points;
    return std::sin(x - 0.1 * t) + 0.5 * std::cos(2 * x + 0.0731 * t);
  });
}

}  // namespace orrery
