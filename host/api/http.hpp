// HTTP/1.1 on Boost.Beast, which is slow to compile and so stays in http.cpp.
#pragma once

#include <variant>

#include "host/api/server.hpp"

namespace trimtab::host {

struct RequestHead {
    std::string method;
    std::string path;  ///< percent-decoded, without the query
    Caller caller;
    std::map<std::string, std::string> query;
};

/// Answers one request on each connection, within the limits that docs/api.md gives.
class HttpListener {
public:
    /// Gets the body, on a thread where it may block.
    using Answer = std::function<Reply(std::string body)>;
    /// Gives a refusal or an Answer before the body is read, and must not block. Neither function may throw.
    using Router = std::function<std::variant<Reply, Answer>(const RequestHead&)>;

    /// Throws if it cannot listen. Connections past the maximum wait in the kernel, where they cost no descriptor.
    HttpListener(const ListenAddress& address, std::size_t max_connections, Router router);
    ~HttpListener();

    int port() const;

private:
    struct State;
    class Connection;
    std::unique_ptr<State> state_;
};

Reply error_reply(int status, const std::string& message);

/// Gives the status and body, or nothing if no reply comes. `token` may be empty.
std::optional<Reply> http_call(const ListenAddress& address, std::string_view method, const std::string& path,
                               const std::string& token, const std::string& body = {});

}  // namespace trimtab::host
