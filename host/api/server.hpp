#pragma once

#include <functional>
#include <memory>

#include "host/api/guard.hpp"
#include "host/config/config.hpp"

namespace trimtab::host {

/// Not plain `Request`, which is what the model calls a demand for resources.
struct HttpRequest {
    std::string id;  ///< what stood in place of {id}
    std::string body;
    std::map<std::string, std::string> query;  ///< decoded; of a name that is given twice, the last value
};

struct Reply {
    int status = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
    std::map<std::string, std::string> headers;
};

struct Route {
    std::string method;  ///< GET also serves HEAD
    std::string path;    ///< may have one {id}
    /// Its calls take turns, but overlap with other routes'. An InputError becomes a 400, an HttpError its status, and
    /// any other exception a 500.
    std::function<Reply(const HttpRequest&)> answer;
};

using Routes = std::vector<Route>;

struct ServerOptions {
    /// GET / and GET /healthz never need one.
    Tokens tokens;
    /// For a listener with nothing to protect: it answers anyone, under any host name.
    bool open_to_all = false;
};

/// Serves HTTP on threads of its own for as long as it lives.
class Server {
public:
    /// Throws if it cannot listen. Port 0 is any free one.
    Server(const ListenAddress& address, Routes routes, ServerOptions options = {});
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    const ListenAddress& address() const;
    /// Any thread may call these.
    void set_token(std::string token);
    void set_cluster_token(std::optional<std::string> token);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// "127.0.0.1:8270" or "[::1]:8270"
std::string to_string(const ListenAddress& address);

}  // namespace trimtab::host
