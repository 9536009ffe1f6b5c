#pragma once

#include <stdexcept>
#include <string>

namespace trimtab::host {

/// Thrown while answering a request, it becomes a reply with this status and {"error": message}.
class HttpError : public std::runtime_error {
public:
    HttpError(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

    int status() const { return status_; }

private:
    int status_;
};

}  // namespace trimtab::host
