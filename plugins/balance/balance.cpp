#include <cmath>
#include <set>

#include "trimtab/scorer.hpp"

namespace {

using trimtab::Invalid;
using trimtab::NodeType;
using trimtab::Setting;
using trimtab::Value;

void check_shares(const Value& shares) {
    for (const std::string& key : shares.keys()) {
        const Value& weight = shares[key];
        const bool numeric = weight.kind() == Value::Kind::integer || weight.kind() == Value::Kind::number;
        if (!numeric || !std::isfinite(weight.number()) || weight.number() < 0) {
            throw Invalid("shares." + key, "must be a number of at least 0");
        }
    }
    if (std::ranges::none_of(shares.items(), [](const Value& weight) { return weight.number() > 0; })) {
        throw Invalid("shares", "needs a weight above 0; leave it out for even shares");
    }
}

class Balance : public trimtab::Scorer {
public:
    static std::vector<Setting> settings() {
        return {{.name = "label", .description = "the label whose values divide the node types", .required = true},
                {"shares", Setting::Type::table, {}, "a weight for each value of the label; by default all are equal"},
                {"resource", Setting::Type::text, {}, "what a share counts, such as CPU; by default machines"}};
    }

    explicit Balance(const trimtab::Context& context)
        : host_(context.host),
          label_(context.settings["label"].text()),
          shares_(context.settings["shares"]),
          resource_(context.settings["resource"].text()) {
        if (label_.empty()) throw Invalid("label", "must not be empty");
        if (shares_.present()) check_shares(shares_);
    }

    /// The node types are not known earlier, since a provider may supply them.
    void prepare(const trimtab::Market& market) override {
        const auto warn_unless_some_type = [&](const std::string& has, const auto& test) {
            if (market.types.empty() || std::ranges::any_of(market.types, test) || !warned_.insert(has).second) return;
            host_.log(trimtab::Level::warning, "No node type has " + has + ".");
        };
        warn_unless_some_type("the label " + label_,
                              [&](const NodeType& type) { return type.labels.contains(label_); });
        warn_unless_some_type("the resource " + resource_, [&](const NodeType& type) { return amount(type) > 0; });
        for (const std::string& value : shares_.keys()) {
            const trimtab::Term term{label_, {value}};
            warn_unless_some_type(label_ + " = " + value,
                                  [&](const NodeType& type) { return term.holds(type.labels); });
        }
    }

    std::optional<trimtab::GroupShare> share(const NodeType& type, const trimtab::Market& /*market*/) override {
        const auto label = type.labels.find(label_);
        if (label == type.labels.end()) return {};
        return {{label->second, shares_.present() ? shares_[label->second].number() : 1, amount(type)}};
    }

private:
    double amount(const NodeType& type) const {
        return resource_.empty() ? 1 : trimtab::to_units(trimtab::amount_of(type.resources, resource_));
    }

    trimtab::Host host_;
    std::string label_;
    Value shares_;
    std::string resource_;
    std::set<std::string> warned_;
};

}  // namespace

TRIMTAB_SCORER(Balance, "balance", "Keeps the values of a label, such as zones or markets, in given shares");
