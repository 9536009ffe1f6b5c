#include "host/api/server.hpp"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include "host/api/http.hpp"
#include "host/api/http_error.hpp"
#include "host/base/json.hpp"
#include "host/base/table.hpp"

namespace trimtab::host {
namespace {

constexpr std::size_t api_connections = 64;
constexpr std::size_t exporter_connections = 8;
constexpr std::size_t max_id_bytes = 256;
constexpr std::string_view id_mark = "{id}";

/// The part of `path` that stands for {id}, which is empty if the route has none. Nothing if the route is another.
std::optional<std::string_view> match(const Route& route, std::string_view path) {
    const std::string_view pattern = route.path;
    const std::size_t start = pattern.find(id_mark);
    if (start == std::string_view::npos) return path == pattern ? std::optional(std::string_view()) : std::nullopt;
    const std::string_view after = pattern.substr(start + id_mark.size());
    if (path.size() <= start + after.size() || !path.starts_with(pattern.substr(0, start)) || !path.ends_with(after))
        return std::nullopt;
    return path.substr(start, path.size() - start - after.size());
}

std::string checked_id(std::string_view text) {
    std::string id(text);
    // Writing JSON replaces whatever is not UTF-8.
    if (id.size() > max_id_bytes || printable(id) != id || parse_json(to_json_line(id), "id").text() != id) {
        throw HttpError(400,
                        fmt::format("id: must be at most {} bytes of UTF-8, with no control character", max_id_bytes));
    }
    return id;
}

template <class Body>
auto or_error_reply(const RequestHead& head, Body body) -> decltype(body()) {
    try {
        return body();
    } catch (const HttpError& error) {
        return error_reply(error.status(), error.what());
    } catch (const InputError& error) {
        return error_reply(400, error.what());
    } catch (const std::exception& error) {
        spdlog::error("Cannot answer {} {}: {}", head.method, printable(head.path), error.what());
        return error_reply(500, error.what());
    }
}

/// Left to adapt, the allocator keeps for each thread as much as the largest call that the thread ever served.
void give_large_blocks_back() {
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

/// Otherwise many clients would keep as many threads busy, and leave the loop a small share of the processor.
Route taking_turns(Route route) {
    route.answer = [answer = std::move(route.answer), turn = std::make_shared<std::mutex>()](const HttpRequest& asked) {
        const std::scoped_lock lock(*turn);
        return answer(asked);
    };
    return route;
}

}  // namespace

struct Server::State {
    ListenAddress address;
    Routes routes;
    bool open_to_all = false;
    std::mutex token_mutex;
    Tokens tokens;
    std::optional<HttpListener> listener;

    std::variant<Reply, HttpListener::Answer> dispatch(RequestHead head) {
        const std::string method = head.method == "HEAD" ? "GET" : head.method;
        head.caller.only_reads = method == "GET";
        const bool shows_no_data = method == "GET" && (head.path == "/" || head.path == "/healthz");
        if (!open_to_all && !shows_no_data) {
            const std::scoped_lock lock(token_mutex);
            admit(head.caller, tokens);
        }

        std::string allowed;
        for (const Route& route : routes) {
            const auto id = match(route, head.path);
            if (!id) continue;
            allowed += (allowed.empty() ? "" : ", ") + route.method;
            if (route.method != method) continue;
            return [&route, head, id = checked_id(*id)](std::string body) {
                return or_error_reply(head, [&] { return route.answer({id, std::move(body), head.query}); });
            };
        }
        if (allowed.empty()) return error_reply(404, "there is no such route");
        Reply reply = error_reply(405, "this route takes only " + allowed);
        reply.headers["Allow"] = allowed;
        return reply;
    }

    bool needs_token() const { return !open_to_all && !is_loopback(address.host); }
};

Server::Server(const ListenAddress& address, Routes routes, ServerOptions options) : state_(std::make_unique<State>()) {
    State* state = state_.get();
    state->address = address;
    for (Route& route : routes) state->routes.push_back(taking_turns(std::move(route)));
    state->open_to_all = options.open_to_all;
    state->tokens = std::move(options.tokens);
    if (state->tokens.own.empty() && state->needs_token()) throw InputError(to_string(address) + " needs a token");

    give_large_blocks_back();
    state->listener.emplace(
        address, state->open_to_all ? exporter_connections : api_connections,
        [state](const RequestHead& head) { return or_error_reply(head, [&] { return state->dispatch(head); }); });
    state->address.port = state->listener->port();
}

Server::~Server() = default;

const ListenAddress& Server::address() const {
    return state_->address;
}

void Server::set_token(std::string token) {
    if (token.empty() && state_->needs_token()) {
        spdlog::warn("The API keeps its token for as long as it listens on {}.", to_string(state_->address));
        return;
    }
    const std::scoped_lock lock(state_->token_mutex);
    state_->tokens.own = std::move(token);
}

void Server::set_cluster_token(std::optional<std::string> token) {
    const std::scoped_lock lock(state_->token_mutex);
    state_->tokens.cluster = std::move(token);
}

std::string to_string(const ListenAddress& address) {
    if (address.host.find(':') != std::string::npos) return fmt::format("[{}]:{}", address.host, address.port);
    return fmt::format("{}:{}", address.host, address.port);
}

}  // namespace trimtab::host
