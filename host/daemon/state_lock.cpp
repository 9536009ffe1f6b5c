#include "host/daemon/state_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace trimtab::host {
namespace {

struct flock whole_file() {
    struct flock range {};
    range.l_type = F_WRLCK;
    return range;
}

bool is_locked(const std::filesystem::path& file) {
    const Descriptor lock(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    if (lock.get() < 0 && errno == ENOENT) return false;
    struct flock range = whole_file();
    if (lock.get() < 0 || fcntl(lock.get(), F_OFD_GETLK, &range) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + file.string());
    }
    return range.l_type != F_UNLCK;
}

/// The id in the file may be an earlier holder's, or from another container, so that process must have the file open.
std::optional<pid_t> holder_of(const std::filesystem::path& file) {
    pid_t id = 0;
    std::ifstream(file) >> id;
    std::error_code ignored;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", id), ignored), end; entry != end;
         entry.increment(ignored)) {
        if (equivalent(entry->path(), file, ignored)) return id;
    }
    return std::nullopt;
}

std::system_error unusable(const std::filesystem::path& folder, std::error_code code) {
    return {code, "cannot use the state directory " + folder.string()};
}

}  // namespace

void make_state_dir(const std::filesystem::path& folder) {
    std::error_code error;
    if (std::filesystem::create_directories(folder, error)) permissions(folder, std::filesystem::perms::owner_all);
    if (error) throw unusable(folder, error);
}

Descriptor lock_state_dir(const std::filesystem::path& folder) {
    const std::filesystem::path file = folder / "lock";
    make_state_dir(folder);
    Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (lock.get() < 0) throw unusable(folder, {errno, std::generic_category()});
    struct flock range = whole_file();
    if (fcntl(lock.get(), F_OFD_SETLK, &range) != 0) {
        if (errno != EAGAIN && errno != EACCES) throw unusable(folder, {errno, std::generic_category()});
        std::string holder = "unknown";
        std::ifstream(file) >> holder;
        throw std::runtime_error(
            fmt::format("the state directory {} is in use by another Trimtab (process {})", folder.string(), holder));
    }
    std::ofstream(file) << getpid() << '\n';
    return lock;
}

bool is_in_use(const std::filesystem::path& folder) {
    return is_locked(folder / "lock");
}

std::optional<pid_t> stop_holder_of(const std::filesystem::path& folder) {
    using namespace std::chrono_literals;
    const std::filesystem::path file = folder / "lock";
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    std::optional<pid_t> stopped;
    for (; is_locked(file); std::this_thread::sleep_for(20ms)) {
        if (!stopped) {
            stopped = holder_of(file);
            if (stopped) kill(*stopped, SIGTERM);
        }
        if (std::chrono::steady_clock::now() < deadline) continue;
        throw std::runtime_error(
            fmt::format("the state directory {} is still in use, by {}", folder.string(),
                        stopped ? fmt::format("process {}", *stopped) : "a process of another user or container"));
    }
    return stopped;
}

}  // namespace trimtab::host
