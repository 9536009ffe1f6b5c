#include "process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

namespace trimtab::local {
namespace {

std::filesystem::path proc(pid_t id) {
    return "/proc/" + std::to_string(id);
}

struct Status {
    char state = 'X';
    std::uint64_t start_time = 0;

    bool ended() const { return state == 'X' || state == 'Z'; }
};

/// Throws if it cannot tell, since a worker taken for dead would be launched again.
Status status_of(pid_t id) {
    std::ifstream file(proc(id) / "stat");
    if (!file && errno != ENOENT && errno != ESRCH && errno != EACCES && errno != EPERM) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + proc(id).string());
    }
    std::string text;
    if (!std::getline(file, text, '\0')) return {};

    // The program's name, in parentheses, may hold anything. proc(5) numbers the fields.
    std::istringstream fields(text.substr(text.rfind(')') + 1));
    Status status;
    std::string skipped;
    fields >> status.state;
    for (int field = 4; field < 22; ++field) fields >> skipped;
    fields >> status.start_time;
    return status;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

}  // namespace

Descriptor::Descriptor(const std::filesystem::path& file, int flags)
    : number_(open(file.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (number_ < 0) throw std::system_error(errno, std::generic_category(), "cannot open " + file.string());
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
}

Descriptor::~Descriptor() {
    if (number_ >= 0) close(number_);
}

Session Session::start(std::vector<std::string> command, const Labels& environment, const Descriptor& output,
                       const Descriptor& extra) {
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment) variables.push_back(std::string(name).append("=").append(value));
    const std::vector<char*> argv = pointers_to(command);
    const std::vector<char*> envp = pointers_to(variables);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output.number(), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, extra.number(), 3);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // It must not keep the host's listening sockets, or the lock on its state.
    posix_spawn_file_actions_addclosefrom_np(&files, 4);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t id = 0;
    const int error = posix_spawn(&id, argv[0], &files, &attributes, argv.data(), envp.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
    return {id, status_of(id).start_time};
}

std::vector<Session> Session::all() {
    std::vector<Session> sessions;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
        const auto id = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
        struct stat owner {};
        if (id <= 0 || getsid(id) != id || stat(entry.path().c_str(), &owner) != 0 || owner.st_uid != geteuid())
            continue;
        if (const Status status = status_of(id); !status.ended()) sessions.push_back({id, status.start_time});
    }
    return sessions;
}

bool Session::alive() const {
    const Status status = status_of(id_);
    if (status.start_time != start_time_) return false;
    if (status.ended()) waitpid(id_, nullptr, WNOHANG);
    return !status.ended();
}

void Session::signal(int number) const {
    if (alive()) killpg(id_, number);
}

std::vector<std::string> Session::command() const {
    std::ifstream file(proc(id_) / "cmdline");
    std::vector<std::string> words;
    for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
    return words;
}

std::filesystem::path Session::output() const {
    return proc(id_) / "fd/1";
}

Labels own_environment() {
    Labels variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const auto equals = text.find('='); equals != std::string_view::npos) {
            variables.emplace(text.substr(0, equals), text.substr(equals + 1));
        }
    }
    return variables;
}

}  // namespace trimtab::local
