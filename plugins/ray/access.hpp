// The GCS's address and credentials, from the settings or else from Ray's own variables and files.
#pragma once

#include "trimtab/plugin.hpp"

namespace trimtab::ray {

/// Empty if the variable is not set.
std::string environment(const char* name);

/// The parts of HOST:PORT. An IPv6 host is held without its brackets.
struct Endpoint {
    std::string host;
    std::string port;

    static std::optional<Endpoint> parse(std::string_view address);
    std::string text() const;
};

struct TlsFiles {
    std::string certificate;
    std::string key;
    std::string authority;
};

/// Throws Unavailable: Ray may be about to write the file.
std::string read_credential(const std::string& path);

class Access {
public:
    /// Reads no file. Throws Invalid.
    explicit Access(const Value& settings);

    const Endpoint& endpoint() const { return endpoint_; }
    const std::optional<TlsFiles>& tls() const { return tls_; }
    /// Read anew on every call; empty without token authentication.
    std::string read_token() const;
    /// `head` is the head's own address, or empty if it is unknown.
    Join join(const std::string& head, const std::string& token) const;

private:
    Endpoint endpoint_;
    std::string join_address_;
    std::string token_;
    std::string token_file_;
    std::optional<TlsFiles> tls_;
};

}  // namespace trimtab::ray
