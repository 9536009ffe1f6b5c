// A harness for each of our parsers, and libFuzzer's way in.
#include "tests/fuzz/harnesses.hpp"

#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <source_location>

#include "host/base/json.hpp"
#include "host/base/toml.hpp"
#include "host/loading/manifest.hpp"
#include "host/model/request.hpp"
#include "planner/formats/snapshot_json.hpp"
#include "providers/kuberay/json.hpp"
#include "providers/kuberay/resources.hpp"
#include "tools/import/yaml.hpp"
#include "tools/traces/csv_trace.hpp"
#include "tools/traces/recording.hpp"

namespace trimtab::fuzz {
namespace {

using namespace tools;

void require(bool holds, std::source_location where = std::source_location::current()) {
    if (!holds) throw std::logic_error(fmt::format("broken at {}:{}", where.file_name(), where.line()));
}

/// What we wrote ourselves must never be refused.
template <class Read>
auto read_back(const std::string& json, Read read) {
    try {
        return read(parse_json(json, "written"));
    } catch (const InputError& error) {
        throw std::logic_error(fmt::format("{} in {}", error.what(), json));
    }
}

int descriptor_holding(std::string_view input) {
    static const int file = memfd_create("input", MFD_CLOEXEC);
    require(ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == std::ssize(input));
    return file;
}

std::filesystem::path file_holding(std::string_view input) {
    return fmt::format("/proc/self/fd/{}", descriptor_holding(input));
}

void manifest(std::string_view input) {
    const Manifest read = read_manifest(descriptor_holding(input));
    require(read.abi > 0 && !read.plugins.empty());
    for (const PluginId& id : read.plugins) require(!id.kind.empty() && !id.name.empty());
}

void quantity(std::string_view input) {
    const Amount amount = read_amount(parse_json(input, "input"));
    require(amount >= 0 && amount <= max_amount);
    // A fraction is written as a double, whose digits run out.
    const Amount slack = amount % one == 0 ? 0 : amount >> 50;
    require(std::abs(read_back(to_json(quantity_value(amount)), read_amount) - amount) <= slack);
}

void selectors(std::string_view input) {
    const Demand demand{{.selectors = read_selectors(parse_json(input, "input"))}, 1};
    const Demand again = read_back(to_json(to_value(demand)), [](const Field& field) {
        TableReader table(field);
        return read_demand(table);
    });
    require(again.request == demand.request);
}

void snapshot(std::string_view input) {
    Rules rules;
    rules.node_types = {{.name = "cpu", .resources = {{"CPU", 4 * one}}},
                        {.name = "gpu", .resources = {{"GPU", 2 * one}}, .leader_resources = {{"head", one}}}};
    rules.headroom.resize(1);
    const auto parse = [&](const Field& field) { return parse_snapshot(field, rules); };
    const Snapshot read = parse(parse_json(input, "input"));
    for (const Node& node : read.nodes) {
        for (const auto& [name, amount] : node.available) {
            require(amount >= 0 && amount <= (is_implicit(name) ? one : amount_of(node.total, name)));
        }
    }
    const Snapshot again = read_back(snapshot_json(read, rules), parse);
    require(again.nodes.size() == read.nodes.size() && again.demand.size() == read.demand.size());
}

void check(const Trace& trace) {
    for (const Trace::Job& job : trace.jobs) {
        require(std::isfinite(job.arrival) && std::isfinite(job.duration));
        require(job.arrival >= 0 && job.duration >= 0 && job.copies > 0 && !job.shape->requests.empty());
    }
    for (const Trace::Shape& shape : trace.shapes) {
        for (const auto& [request, count] : shape.requests) {
            require(count > 0);
            for (const auto& [name, amount] : request.resources) require(amount > 0 && amount <= max_amount);
        }
    }
}

void trace(std::string_view input) {
    check(read_csv_trace(file_holding(input)));
}

void recording(std::string_view input) {
    // The real limit takes seconds to reach.
    constexpr std::int64_t most_tasks = 3000;
    check(read_recording(file_holding(input), most_tasks));
}

void toml(std::string_view input) {
    to_json(parse_toml(input, "input").value());
}

void yaml(std::string_view input) {
    importing::Notes notes;
    to_json(Field(importing::parse_yaml(input, "input", notes)).value());
}

/// Kubernetes' quantities, in a RayCluster's worker group.
void worker_group(std::string_view input) {
    kuberay::Size size;
    try {
        size = kuberay::predict_size(kuberay::parse_json(input, "input"));
    } catch (const std::runtime_error& error) {
        throw InputError(error.what());
    }
    for (const auto& [name, amount] : size.each) require(amount > 0 && amount <= max_amount);
}

}  // namespace

bool accepts(std::string_view parser, std::string_view input) {
    static const std::map<std::string_view, void (*)(std::string_view)> harnesses{
        {"manifest", manifest}, {"quantity", quantity}, {"selectors", selectors},
        {"snapshot", snapshot}, {"trace", trace},       {"recording", recording},
        {"toml", toml},         {"yaml", yaml},         {"kuberay", worker_group}};
    spdlog::set_level(spdlog::level::off);
    try {
        harnesses.at(parser)(input);
        return true;
    } catch (const InputError&) {
        return false;
    } catch (const BadLibrary&) {
        return false;
    }
}

}  // namespace trimtab::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const char* const parser = std::getenv("FUZZ_PARSER");
    trimtab::fuzz::accepts(parser != nullptr ? parser : "", {data, size});
    return 0;
}
