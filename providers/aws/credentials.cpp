#include "credentials.hpp"

#include <fmt/core.h>

#include <cstring>
#include <ctime>

#include "providers/common/credential_file.hpp"
#include "providers/common/json.hpp"
#include "providers/common/process.hpp"
#include "trimtab/plugin.hpp"

namespace trimtab::aws {
namespace {

using cloud::variable;

constexpr double for_ever = std::numeric_limits<double>::infinity();

std::string trimmed(const std::string& text) {
    return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

double seconds_until(const std::string& timestamp) {
    std::tm parts{};
    const char* rest = strptime(timestamp.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
    if (rest == nullptr) throw std::runtime_error("the Expiration is not an ISO 8601 time");
    std::tm zone{};
    const bool zoned = strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone) != nullptr;
    return std::difftime(timegm(&parts) - (zoned ? zone.tm_gmtoff : 0), std::time(nullptr));
}

Fetched read_credentials(const std::string& text, const char* token_key) {
    const cloud::Json json = cloud::parse_object(text, "the answer");
    const auto field = [&](const char* key) {
        const auto found = json.find(key);
        return found != json.end() && found->is_string() ? found->get<std::string>() : std::string();
    };
    Fetched fetched{{field("AccessKeyId"), field("SecretAccessKey"), field(token_key)}, for_ever};
    if (fetched.credentials.key_id.empty() || fetched.credentials.secret.empty()) {
        throw std::runtime_error("the answer lacks AccessKeyId or SecretAccessKey");
    }
    // AWS may honour keys past their time while it cannot issue new ones, so EC2 is the judge.
    if (!field("Expiration").empty()) fetched.lifetime = std::max(1.0, seconds_until(field("Expiration")));
    return fetched;
}

Fetched from_environment() {
    if (variable("AWS_SECRET_ACCESS_KEY").empty()) throw std::runtime_error("AWS_SECRET_ACCESS_KEY is not set");
    return {{trimmed(variable("AWS_ACCESS_KEY_ID")), trimmed(variable("AWS_SECRET_ACCESS_KEY")),
             trimmed(variable("AWS_SESSION_TOKEN"))},
            for_ever};
}

Fetched from_command(const std::vector<std::string>& command, const Stop& stop) {
    constexpr double timeout = 60;
    constexpr std::size_t shown = 300;
    const cloud::Ended ended = cloud::run(command, {}, timeout, stop);
    if (ended.timed_out) throw std::runtime_error(fmt::format("it did not end within {} s", timeout));
    if (ended.status != 0) {
        const std::string complaint = trimmed(ended.err);
        throw std::runtime_error(fmt::format("it ended with status {}: {}", ended.status,
                                             complaint.substr(complaint.rfind('\n') + 1, shown)));
    }
    return read_credentials(ended.out, "SessionToken");
}

std::string ask(cloud::HttpRequest request, const Stop& stop) {
    request.timeout = 5;
    request.connect_timeout = 1;
    request.direct = true;
    cloud::Http http;
    const cloud::HttpReply reply = cloud::with_retries({.tries = 3}, stop, [&] { return http.send(request, stop); });
    if (reply.ok()) return reply.body;
    throw std::runtime_error(reply.status == 0 ? reply.trouble
                                               : fmt::format("HTTP {} from {}", reply.status, request.url));
}

std::string container_address() {
    const std::string ecs_agent = "http://169.254.170.2";
    if (const std::string path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty()) {
        return ecs_agent + (path.starts_with('/') ? "" : "/") + path;
    }
    return variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

Fetched from_container(const std::string& address, const Stop& stop) {
    const bool agent = address.starts_with("http://169.254.170.2/") || address.starts_with("http://169.254.170.23/") ||
                       address.starts_with("http://[fd00:ec2::23]/");
    if (!agent) cloud::checked_endpoint({}, address);

    const std::string file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token =
        trimmed(file.empty() ? variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : cloud::read_credential_file(file));
    cloud::HttpRequest request{.url = address};
    if (!token.empty()) request.headers.emplace_back("Authorization", token);
    return read_credentials(ask(request, stop), "Token");
}

Fetched from_instance(const Stop& stop) {
    if (strcasecmp(variable("AWS_EC2_METADATA_DISABLED").c_str(), "true") == 0) {
        throw std::runtime_error("AWS_EC2_METADATA_DISABLED is set");
    }
    std::string server = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    if (server.empty()) server = "http://169.254.169.254";
    if (server.ends_with('/')) server.pop_back();
    const std::string token = ask({.method = "PUT",
                                   .url = server + "/latest/api/token",
                                   .headers = {{"X-aws-ec2-metadata-token-ttl-seconds", "60"}}},
                                  stop);
    cloud::HttpRequest request{.url = server + "/latest/meta-data/iam/security-credentials/",
                               .headers = {{"X-aws-ec2-metadata-token", token}}};
    request.url += trimmed(ask(request, stop));
    return read_credentials(ask(request, stop), "Token");
}

bool has_profiles() {
    const auto exists = [](const char* name, const char* usual) {
        std::error_code unreadable;
        return std::filesystem::exists(variable(name).empty() ? variable("HOME") + usual : variable(name), unreadable);
    };
    return exists("AWS_SHARED_CREDENTIALS_FILE", "/.aws/credentials") || exists("AWS_CONFIG_FILE", "/.aws/config");
}

struct Source {
    std::string name;
    std::function<Fetched()> fetch;
};

/// A source that the user has asked for is the last: going on past it would act as somebody else.
std::vector<Source> sources(const std::vector<std::string>& command, const Stop& stop) {
    if (!command.empty()) return {{"credential_command", [&] { return from_command(command, stop); }}};
    if (!variable("AWS_ACCESS_KEY_ID").empty()) return {{"the environment", from_environment}};

    const Source profile{
        "`aws configure export-credentials`", [&] {
            return from_command({"aws", "configure", "export-credentials", "--format", "process"}, stop);
        }};
    if (!variable("AWS_PROFILE").empty() || !variable("AWS_WEB_IDENTITY_TOKEN_FILE").empty()) return {profile};
    std::vector<Source> chain;
    if (has_profiles()) chain.push_back(profile);
    if (container_address().empty()) {
        chain.push_back({"the instance's role", [&] { return from_instance(stop); }});
    } else {
        chain.push_back({"the container's endpoint", [&] { return from_container(container_address(), stop); }});
    }
    return chain;
}

}  // namespace

Fetched fetch_credentials(const std::vector<std::string>& command, const Stop& stop) {
    std::string troubles;
    for (const Source& source : sources(command, stop)) {
        try {
            Fetched fetched = source.fetch();
            fetched.credentials.source = source.name;
            return fetched;
        } catch (const cloud::Cancelled&) {
            throw;
        } catch (const std::exception& error) {
            troubles += fmt::format("{} from {}: {}", troubles.empty() ? "" : "; nor", source.name, error.what());
        }
    }
    throw cloud::CloudError(FailureKind::auth, "no AWS credentials" + troubles);
}

}  // namespace trimtab::aws
