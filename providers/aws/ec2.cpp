#include "ec2.hpp"

#include <fmt/core.h>

#include <utility>

#include "providers/common/ray_node.hpp"
#include "regions.hpp"

namespace trimtab::aws {
namespace {

using cloud::HttpReply;

std::string region_of(const Value& settings) {
    const std::string& region = settings["region"].text();
    const bool plain = region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
    if (region.empty() || !plain || std::isdigit(region.back()) == 0) {
        throw Invalid("region", "must be the name of a region, such as \"us-east-1\"");
    }
    return region;
}

std::string endpoint_of(const Value& settings, const std::string& region) {
    const std::string& given = settings["endpoint"].text();
    if (!given.empty()) return cloud::checked_endpoint("endpoint", given);
    return regional_endpoint("ec2", region);
}

/// A lower scale leaves the burst alone, which has to hold a whole batch.
cloud::RateLimit scaled(const Context& context, double burst, double per_second) {
    const double scale = context.settings["rate_scale"].number();
    return {burst * std::max(scale, 1.0), per_second * scale};
}

std::string replaced(std::string text, const std::string& old, std::string_view by) {
    for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + by.size())) {
        text.replace(at, old.size(), by);
    }
    return text;
}

struct Refusal {
    std::string code;
    FailureKind kind = FailureKind::other;
    std::string message;
};

Refusal refusal_in(HttpReply reply, const Credentials& used) {
    // A signature error quotes the request's headers.
    reply.body = cloud::without_secret(reply.body, used.session_token);
    pugi::xml_document document;
    document.load_string(reply.body.c_str());
    const Xml error = document.find_node([](Xml node) { return std::string_view(node.name()) == "Error"; });
    const std::string code = error.child_value("Code");
    return {code, kind_of(code, reply.status),
            code.empty() ? reply.summary() : fmt::format("{}: {}", code, error.child_value("Message"))};
}

}  // namespace

Pairs numbered(const std::string& prefix, const Texts& values) {
    Pairs pairs;
    for (const std::string& value : values) pairs.emplace_back(fmt::format("{}.{}", prefix, pairs.size() + 1), value);
    return pairs;
}

Ec2::Ec2(const Context& context)
    : host_(context.host),
      name_(context.instance_name),
      region_(region_of(context.settings)),
      endpoint_(endpoint_of(context.settings, region_)),
      settings_(context.settings),
      http_(context.settings["ca_file"].text()),
      credentials_([this](const Stop& stop) { return fetch(stop); }),
      reads_(scaled(context, 100, 20)),
      launches_(scaled(context, 5, 2)),
      terminations_(scaled(context, 50, 5)),
      instances_launched_(scaled(context, 1000, 2)),
      instances_terminated_(scaled(context, 1000, 20)) {
    host_.log(Level::debug, fmt::format("Provider {} calls EC2 at {}", name_, endpoint_));
}

Fetched Ec2::fetch(const Stop& stop) {
    Fetched fetched = fetch_credentials(settings_, stop);
    if (credential_source_ != fetched.credentials.source) {
        credential_source_ = fetched.credentials.source;
        host_.log(Level::info, fmt::format("Provider {} has its credentials from {}.", name_, credential_source_));
    }
    return fetched;
}

cloud::RateLimit& Ec2::limit_of(const std::string& action) {
    if (action == "RunInstances") return launches_;
    return action == "TerminateInstances" ? terminations_ : reads_;
}

HttpReply Ec2::post(const std::string& form, const Credentials& credentials, const Stop& stop) {
    cloud::HttpRequest request{.method = "POST",
                               .url = endpoint_ + "/",
                               .headers = {{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8"}},
                               .body = form};
    sign(request, region_, "ec2", credentials);
    return http_.send(request, stop);
}

pugi::xml_document Ec2::call(const std::string& action, const Pairs& parameters, const Stop& stop) {
    // Spaces as botocore writes them: moto checks the signature against the form as it would itself encode it.
    const std::string form =
        replaced(fmt::format("Action={}&Version=2016-11-15&{}", action, cloud::form_encode(parameters)), "%20", "+");
    Refusal refusal;
    Outcome outcome = Outcome::failed;
    bool renewed = false;
    bool again = false;

    const auto attempt = [&] {
        limit_of(action).take(stop);
        const Credentials credentials = credentials_.get(stop);
        HttpReply reply = post(form, credentials, stop);
        again = false;
        if (reply.ok()) return reply;
        refusal = refusal_in(reply, credentials);
        const bool unanswered = refusal.kind == FailureKind::other && (reply.transient() || !refusal.code.empty());
        if (unanswered && reply.delivered) outcome = Outcome::unknown;
        again = unanswered || refusal.kind == FailureKind::throttled;
        if (blames_credentials(refusal.code) && !std::exchange(renewed, true)) {
            credentials_.reject(credentials);
            again = true;
        }
        return reply;
    };
    HttpReply reply;
    try {
        reply = cloud::with_retries({.worth_repeating = [&](const HttpReply&) { return again; }}, stop, attempt);
    } catch (const cloud::CloudError& error) {
        throw Ec2Error({}, error.kind(), error.what(), outcome == Outcome::unknown ? outcome : error.outcome());
    }
    if (!reply.ok()) {
        throw Ec2Error(refusal.code, refusal.kind, fmt::format("{} ({})", refusal.message, action), outcome);
    }

    // Anything else, such as a proxy's page, would read as an empty list.
    pugi::xml_document document;
    if (!document.load_buffer(reply.body.data(), reply.body.size()) ||
        document.document_element().name() != action + "Response") {
        throw Ec2Error({}, FailureKind::other, fmt::format("the reply to {} is not EC2's", action), Outcome::unknown);
    }
    return document;
}

void Ec2::describe(const std::string& action, const std::vector<Filter>& filters, const char* set, const Stop& stop,
                   const std::function<void(Xml)>& take) {
    Pairs query{{"MaxResults", action == "DescribeInstanceTypes" ? "100" : "500"}};
    for (std::size_t index = 0; index < filters.size(); ++index) {
        const std::string prefix = fmt::format("Filter.{}", index + 1);
        query.emplace_back(prefix + ".Name", filters[index].name);
        std::ranges::move(numbered(prefix + ".Value", filters[index].values), std::back_inserter(query));
    }
    cloud::each_page([&](const std::string& token) {
        Pairs parameters = query;
        if (!token.empty()) parameters.emplace_back("NextToken", token);
        const pugi::xml_document page = call(action, parameters, stop);
        for (const Xml item : page.document_element().child(set).children("item")) take(item);
        return std::string(page.document_element().child_value("nextToken"));
    });
}

}  // namespace trimtab::aws
