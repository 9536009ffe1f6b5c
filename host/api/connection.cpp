#include "host/api/connection.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace trimtab::host {

Connection::Connection(int socket, std::function<bool()> stopping) : socket_(socket), stopping_(std::move(stopping)) {}

Connection::~Connection() {
    // A child process that was just started may hold a copy of the descriptor.
    ::shutdown(socket_, SHUT_RDWR);
    ::close(socket_);
}

void Connection::allow(std::size_t bytes, std::chrono::seconds time) {
    bytes_left_ = bytes;
    deadline_ = std::chrono::steady_clock::now() + time;
}

std::ptrdiff_t Connection::read(std::span<char> into) {
    if (bytes_left_ == 0) return -1;
    if (unread_.empty()) {
        if (const std::ptrdiff_t count = receive(); count <= 0) return count;
    }
    const std::size_t count = std::min({into.size(), unread_.size(), bytes_left_});
    std::ranges::copy(unread_.first(count), into.begin());
    unread_ = unread_.subspan(count);
    bytes_left_ -= count;
    return static_cast<std::ptrdiff_t>(count);
}

std::ptrdiff_t Connection::write(std::span<const char> data) {
    for (std::span<const char> rest = data; !rest.empty();) {
        const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0) {
            rest = rest.subspan(static_cast<std::size_t>(count));
        } else if (errno != EAGAIN || !wait_for(POLLOUT)) {
            return -1;
        }
    }
    return std::ssize(data);
}

void Connection::linger() {
    ::shutdown(socket_, SHUT_WR);
    while (receive() > 0) {
    }
}

bool Connection::wait_for(short event) const {
    constexpr int glance_ms = 100;
    while (std::chrono::steady_clock::now() < deadline_ && !stopping_()) {
        pollfd watched{.fd = socket_, .events = event};
        if (::poll(&watched, 1, glance_ms) > 0) return true;
    }
    return false;
}

std::ptrdiff_t Connection::receive() {
    if (!wait_for(POLLIN)) return -1;
    const ssize_t count = ::recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    unread_ = std::span(buffer_).first(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return count;
}

}  // namespace trimtab::host
