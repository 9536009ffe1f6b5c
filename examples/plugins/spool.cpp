// A minimal cluster connector, for a batch queue that is a folder. Every job takes one CPU.
//   waiting/JOB           a job that no node has taken
//   nodes/MACHINE/cpus    a node that has joined, and its size
//   nodes/MACHINE/jobs/   the jobs that it runs; it takes one by moving it here
#include <filesystem>
#include <fstream>
#include <trimtab/cluster.hpp>
#include <utility>

using namespace trimtab;
namespace fs = std::filesystem;

class Spool : public Cluster {
public:
    static std::vector<Setting> settings() { return {{"folder", Setting::Type::path, ".", "The queue's folder"}}; }

    explicit Spool(const Context& context) : host_(context.host), folder_(context.settings["folder"].text()) {}

    Observation observe(Seconds /*timeout*/) override {
        if (!fs::is_directory(folder_)) throw Unavailable(folder_.string() + " is not a folder");
        Observation seen{.cluster_id = folder_, .join = {.address = folder_}};
        seen.demand = {{{{{"CPU", one}}}, std::distance(entries(folder_ / "waiting"), {})}};
        std::map<std::string, Seconds> busy_at;
        for (const auto& entry : entries(folder_ / "nodes")) {
            const fs::path& node = entry.path();
            std::int32_t cpus = 0;
            if (!(std::ifstream(node / "cpus") >> cpus)) continue;
            const std::string id = node.filename();
            const std::int64_t jobs = std::distance(entries(node / "jobs"), {});
            busy_at[id] = jobs == 0 && busy_at_.contains(id) ? busy_at_[id] : host_.now();
            seen.members.push_back({.id = id,
                                    .machine_id = id,
                                    .state = fs::exists(node / "jobs") ? Member::State::running : Member::State::dead,
                                    .idle = jobs == 0 ? host_.now() - busy_at[id] : 0,
                                    .total = {{"CPU", cpus * one}},
                                    .available = {{"CPU", std::max<Amount>(cpus - jobs, 0) * one}}});
        }
        busy_at_ = std::move(busy_at);
        seen.drain_replies = std::exchange(replies_, {});
        return seen;
    }

    // Removing `jobs` fails unless it is empty, and once it is gone the node can take no more.
    void drain(const Drain& drain) override {
        std::error_code error;
        fs::remove(folder_ / "nodes" / drain.node_id / "jobs", error);
        replies_.push_back({drain.node_id, !error, error ? error.message() : ""});
    }

private:
    static fs::directory_iterator entries(const fs::path& folder) {
        return fs::exists(folder) ? fs::directory_iterator(folder) : fs::directory_iterator();
    }

    Host host_;
    fs::path folder_;
    std::map<std::string, Seconds> busy_at_;
    std::vector<DrainReply> replies_;
};

TRIMTAB_CLUSTER(Spool, "spool", "Reads demand from a batch queue that is a folder");
