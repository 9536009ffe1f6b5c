#include "host/daemon/state_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <fstream>

namespace trimtab::host {

Descriptor lock_state_dir(const std::filesystem::path& folder) {
    const std::filesystem::path file = folder / "lock";
    const auto failure = [&](std::error_code code) {
        return std::system_error(code, "cannot use the state directory " + folder.string());
    };
    std::error_code error;
    if (std::filesystem::create_directories(folder, error)) permissions(folder, std::filesystem::perms::owner_all);
    if (error) throw failure(error);

    Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (lock.get() < 0) throw failure({errno, std::generic_category()});
    struct flock whole_file {};
    whole_file.l_type = F_WRLCK;
    if (fcntl(lock.get(), F_OFD_SETLK, &whole_file) != 0) {
        if (errno != EAGAIN && errno != EACCES) throw failure({errno, std::generic_category()});
        std::string holder = "unknown";
        std::ifstream(file) >> holder;
        throw std::runtime_error(
            fmt::format("the state directory {} is in use by another Trimtab (process {})", folder.string(), holder));
    }
    std::ofstream(file) << getpid() << '\n';
    return lock;
}

}  // namespace trimtab::host
