#pragma once

#include <functional>
#include <memory>

#include "host/config/config.hpp"

namespace trimtab::host {

struct Reply {
    int status = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
};

/// Serves HTTP on threads of its own for as long as it lives.
class Server {
public:
    /// By path, for GET. They may be called at the same time.
    using Routes = std::map<std::string, std::function<Reply()>>;

    /// Throws if it cannot listen. Port 0 is any free one.
    Server(const ListenAddress& address, Routes routes);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    const ListenAddress& address() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// "127.0.0.1:8270" or "[::1]:8270"
std::string to_string(const ListenAddress& address);

}  // namespace trimtab::host
