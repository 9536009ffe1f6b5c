#include "plugins/ray/probe.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <span>

namespace trimtab::ray {
namespace {

using ProbeClock = std::chrono::steady_clock;

/// Well below the usual limit of 1,024 descriptors.
constexpr std::size_t sockets_at_once = 256;
constexpr std::chrono::milliseconds time_for_a_batch(500);
constexpr std::chrono::milliseconds time_for_all(2000);

ProbeResult result_of(int error) {
    if (error == 0) return ProbeResult::accepted;
    return error == ECONNREFUSED ? ProbeResult::refused : ProbeResult::none;
}

/// Gives the socket if the answer has yet to come, and else -1.
int start_connecting(const Endpoint& endpoint, ProbeResult& result) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* peer = nullptr;
    if (getaddrinfo(endpoint.host.c_str(), endpoint.port.c_str(), &hints, &peer) != 0) return -1;
    const int connection = socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int error = connect(connection, peer->ai_addr, peer->ai_addrlen) == 0 ? 0 : errno;
    freeaddrinfo(peer);
    if (error == EINPROGRESS) return connection;
    result = result_of(error);
    close(connection);
    return -1;
}

void probe_batch(std::span<const Endpoint> endpoints, std::span<ProbeResult> results, ProbeClock::time_point end) {
    std::vector<pollfd> sockets;
    for (std::size_t index = 0; index < endpoints.size(); ++index) {
        sockets.push_back({.fd = start_connecting(endpoints[index], results[index]), .events = POLLOUT});
    }
    const auto is_open = [](const pollfd& each) { return each.fd >= 0; };
    while (std::ranges::any_of(sockets, is_open)) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - ProbeClock::now()).count();
        poll(sockets.data(), sockets.size(), static_cast<int>(std::max<std::int64_t>(left, 0)));
        for (std::size_t index = 0; index < sockets.size(); ++index) {
            pollfd& each = sockets[index];
            if (!is_open(each) || (each.revents == 0 && left > 0)) continue;
            int error = 0;
            socklen_t size = sizeof error;
            if (each.revents != 0 && getsockopt(each.fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0) {
                results[index] = result_of(error);
            }
            close(std::exchange(each.fd, -1));
        }
    }
}

}  // namespace

std::vector<ProbeResult> probe(const std::vector<Endpoint>& endpoints) {
    std::vector<ProbeResult> results(endpoints.size(), ProbeResult::none);
    const auto end = ProbeClock::now() + time_for_all;
    for (std::size_t first = 0; first < endpoints.size() && ProbeClock::now() < end; first += sockets_at_once) {
        const std::size_t count = std::min(sockets_at_once, endpoints.size() - first);
        probe_batch(std::span(endpoints).subspan(first, count), std::span(results).subspan(first, count),
                    std::min(end, ProbeClock::now() + time_for_a_batch));
    }
    return results;
}

}  // namespace trimtab::ray
