#include "host/loading/trial.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include "host/loading/library.hpp"

namespace trimtab::host {
namespace {

constexpr const char* trial_argument = "--internal-trial-load";
constexpr int library_in_child = 3;
/// An exit status would not do: a library may call exit(0) while it loads.
constexpr std::string_view success_mark = "\n(trial load passed)\n";
constexpr int refused_status = 86;
constexpr std::size_t kept_output_bytes = 1000;

int own_argument_count = 0;

/// Runs before `main`, so that any program with the loader in it can serve as its own child. glibc passes the
/// arguments.
__attribute__((constructor)) void serve_as_child(int count, char** arguments) {
    own_argument_count = count;
    if (count != 2 || std::strcmp(arguments[1], trial_argument) != 0) return;
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        load_library(Descriptor(library_in_child));
    } catch (const BadLibrary& error) {
        fmt::print(stderr, "{}", error.what());
        ::_exit(refused_status);
    }
    fmt::print(stderr, "{}", success_mark);
    ::_exit(0);
}

/// The command line up to the program's name. The tarball starts the program through a dynamic loader, whose own
/// arguments show only in /proc/self/cmdline.
std::vector<std::string> launcher_arguments() {
    std::vector<std::string> words;
    std::ifstream command("/proc/self/cmdline");
    for (std::string word; std::getline(command, word, '\0');) words.push_back(word);
    words.resize(std::max<std::ptrdiff_t>(1, std::ssize(words) - own_argument_count + 1));
    return words;
}

pid_t spawn_child(const Descriptor& library, const Descriptor& output) {
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, library.get(), library_in_child);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    std::vector<std::string> words = launcher_arguments();
    words.emplace_back(trial_argument);
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    // Under Valgrind the link runs Valgrind itself, while opening it gives this program.
    const Descriptor self(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    const std::string program = fmt::format("/proc/self/fd/{}", self.get());
    pid_t child = 0;
    const int error = ::posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw BadLibrary("its trial load cannot start: " + std::generic_category().message(error));
    return child;
}

/// The last of what the child prints, or nothing if its time runs out.
std::optional<std::string> await_output(const Descriptor& pipe, std::chrono::milliseconds timeout) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + timeout;
    std::string output;
    while (output.find(success_mark) == std::string::npos) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
        if (left <= 0) return std::nullopt;
        pollfd readable{pipe.get(), POLLIN, 0};
        if (::poll(&readable, 1, static_cast<int>(left)) <= 0) continue;
        std::array<char, kept_output_bytes> buffer;
        const ssize_t count = ::read(pipe.get(), buffer.data(), buffer.size());
        if (count <= 0) break;
        output.erase(0, output.size() - std::min(output.size(), kept_output_bytes));
        output.append(buffer.data(), count);
    }
    return output;
}

std::string describe_failure(int status, const std::string& output) {
    std::string printed;
    std::istringstream words(output);
    for (std::string word; words >> word;) printed += (printed.empty() ? "" : " ") + word;
    if (WIFEXITED(status) && WEXITSTATUS(status) == refused_status) return printed;
    const std::string end = WIFSIGNALED(status) ? fmt::format("crashed ({})", ::strsignal(WTERMSIG(status)))
                                                : fmt::format("exited with status {}", WEXITSTATUS(status));
    return fmt::format("it {} in a trial load{}{}", end, printed.empty() ? "" : ": ", printed);
}

}  // namespace

void trial_load(const Descriptor& library, std::chrono::milliseconds timeout) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
    const Descriptor pipe(ends[0]);
    const pid_t child = spawn_child(library, Descriptor(ends[1]));
    const std::optional<std::string> output = await_output(pipe, timeout);

    // A child that is already exiting keeps its own status.
    ::kill(child, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));

    if (!output) {
        throw BadLibrary(fmt::format("it did not load within {} s", std::chrono::duration<double>(timeout).count()));
    }
    if (output->find(success_mark) == std::string::npos) throw BadLibrary(describe_failure(status, *output));
}

}  // namespace trimtab::host
