#include "host/api/server.hpp"

#include <fmt/core.h>
#include <httplib.h>

namespace trimtab::host {
namespace {

constexpr std::size_t threads = 4;
constexpr std::chrono::seconds patience(2);

Reply answer(const Routes& routes, const httplib::Request& request) {
    const auto route = std::ranges::find(routes, request.path, &Route::path);
    if (route == routes.end()) return {404, "not found\n"};
    if (request.method != "GET" && request.method != "HEAD") return {405, "only GET is allowed here\n"};
    return route->answer({});
}

}  // namespace

struct Server::State {
    ListenAddress address;
    httplib::Server http;
    std::mutex mutex;
    std::string token;
    std::atomic<bool> ended = false;
    std::thread thread;

    bool admits(const httplib::Request& request) {
        const std::scoped_lock lock(mutex);
        return token.empty() || request.path == "/" || request.path == "/healthz" ||
               request.get_header_value("Authorization") == "Bearer " + token;
    }
};

Server::Server(const ListenAddress& address, Routes routes, ServerOptions options) : state_(std::make_unique<State>()) {
    set_token(std::move(options.token));
    httplib::Server& http = state_->http;
    http.new_task_queue = [] { return new httplib::ThreadPool(threads); };
    // The library's default is SO_REUSEPORT, under which two daemons would silently share a port.
    http.set_socket_options([](int socket) {
        const int yes = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    // An open connection holds one of the few threads.
    http.set_keep_alive_max_count(1).set_keep_alive_timeout(patience.count());
    http.set_read_timeout(patience).set_write_timeout(patience);
    // This comes before any request body is read.
    http.set_pre_routing_handler(
        [routes = std::move(routes), state = state_.get()](const auto& request, httplib::Response& response) {
            const Reply reply = state->admits(request) ? answer(routes, request) : Reply{401, "a token is needed\n"};
            for (const auto& [name, value] : reply.headers) response.set_header(name, value);
            response.status = reply.status;
            response.set_content(reply.body, reply.content_type);
            return httplib::Server::HandlerResponse::Handled;
        });

    errno = 0;
    state_->address = {address.host, address.port == 0 ? http.bind_to_any_port(address.host) : address.port};
    if (address.port == 0 ? state_->address.port < 0 : !http.bind_to_port(address.host, address.port)) {
        throw std::system_error(errno != 0 ? errno : EADDRNOTAVAIL, std::generic_category(),
                                "cannot listen on " + to_string(address));
    }
    state_->thread = std::thread([state = state_.get()] {
        state->http.listen_after_bind();
        state->ended = true;
    });
    // A stop that came before this would be lost.
    while (!http.is_running() && !state_->ended) std::this_thread::yield();
}

Server::~Server() {
    state_->http.stop();
    state_->thread.join();
}

const ListenAddress& Server::address() const {
    return state_->address;
}

void Server::set_token(std::string token) {
    const std::scoped_lock lock(state_->mutex);
    state_->token = std::move(token);
}

std::string to_string(const ListenAddress& address) {
    if (address.host.find(':') != std::string::npos) return fmt::format("[{}]:{}", address.host, address.port);
    return fmt::format("{}:{}", address.host, address.port);
}

}  // namespace trimtab::host
