#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <span>

namespace trimtab::host {

/// An accepted socket, which it closes, on a budget of bytes and time. The HTTP library has neither: by itself, it
/// buffers headers without end, and waits for ever on a client that sends a byte now and then.
class Connection {
public:
    /// All waiting ends soon after `stopping` becomes true.
    Connection(int socket, std::function<bool()> stopping);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    /// Replaces what is left of the budget. Only reading counts against `bytes`.
    void allow(std::size_t bytes, std::chrono::seconds time);
    /// Each gives -1 on an error or past the budget.
    std::ptrdiff_t read(std::span<char> into);
    std::ptrdiff_t write(std::span<const char> data);
    /// Ends the reply and discards what the client still sends, since closing on unread input could lose the reply.
    void linger();

private:
    bool wait_for(short event) const;
    std::ptrdiff_t receive();

    int socket_;
    std::function<bool()> stopping_;
    std::size_t bytes_left_ = 0;
    std::chrono::steady_clock::time_point deadline_;
    std::array<char, 16'384> buffer_{};
    std::span<const char> unread_;
};

}  // namespace trimtab::host
