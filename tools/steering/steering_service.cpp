#include "tools/steering/steering_service.hpp"

#include "host/api/http_error.hpp"
#include "host/api/json_reply.hpp"
#include "host/base/json.hpp"
#include "tools/steering/orders.hpp"

namespace trimtab::tools {
namespace {

bool asks_for_force(const std::string& body) {
    if (body.empty()) return false;
    TableReader table(parse_json(body, "body"));
    const bool force = table.boolean("force", false);
    table.finish();
    return force;
}

HttpError stopping_error() {
    return {503, "Trimtab is stopping, so nothing was done"};
}

}  // namespace

StatusSections SteeringService::status_sections() {
    return {{"steering", [this] {
                 const auto status = status_.get();
                 return status ? *status : Value();
             }}};
}

Routes SteeringService::routes(const StatusSections& /*sections*/) {
    const auto on_worker = [this](WorkerAction action) {
        return [this, action](const HttpRequest& request) {
            return carry_out([&](ControlLoop& loop) { return act_on_worker(loop, request.id, action); });
        };
    };
    const auto enter = [this](Mode mode, Value (*reply)(const ControlLoop&)) {
        return carry_out([=](ControlLoop& loop) {
            loop.set_mode(mode);
            return reply(loop);
        });
    };
    const auto down = [=](const HttpRequest& request) {
        return enter(asks_for_force(request.body) ? Mode::forced_down : Mode::down, down_progress);
    };
    return {{"POST", "/v1/nodes/{id}/drain", on_worker(WorkerAction::drain)},
            {"POST", "/v1/nodes/{id}/protect", on_worker(WorkerAction::protect)},
            {"POST", "/v1/nodes/{id}/unprotect", on_worker(WorkerAction::unprotect)},
            {"POST", "/v1/pause", [=](const HttpRequest&) { return enter(Mode::paused, steering_status); }},
            {"POST", "/v1/resume", [=](const HttpRequest&) { return enter(Mode::scaling, steering_status); }},
            {"POST", "/v1/down", down},
            {"GET", "/v1/down", [this](const HttpRequest&) { return carry_out(down_progress); }}};
}

Reply SteeringService::carry_out(Order order) {
    // Longer than a tick whose cluster does not answer, and shorter than a client waits.
    constexpr std::chrono::seconds patience(8);
    Call call{std::move(order)};
    std::future<Value> reply = call.reply.get_future();
    std::unique_lock lock(mutex_);
    if (stopped_) throw stopping_error();
    calls_.push_back(&call);
    lock.unlock();
    wake_();
    reply.wait_for(patience);
    lock.lock();
    if (calls_.remove(&call) > 0) throw HttpError(503, "the loop did not get to it in time, so nothing was done");
    return json_reply(to_json_line(reply.get()) + "\n");
}

void SteeringService::steer(ControlLoop& loop) {
    // A caller takes the lock before it replies, so the status shows what it has done by then.
    const std::scoped_lock lock(mutex_);
    const std::size_t answered = calls_.remove_if([&](Call* call) {
        try {
            std::optional<Value> reply = call->order(loop);
            if (reply) call->reply.set_value(std::move(*reply));
            return reply.has_value();
        } catch (const std::exception&) {
            call->reply.set_exception(std::current_exception());
            return true;
        }
    });
    if (std::exchange(ticked_, false) || answered > 0) status_.set(steering_status(loop));
}

void SteeringService::stopping() {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    for (Call* call : std::exchange(calls_, {})) call->reply.set_exception(std::make_exception_ptr(stopping_error()));
}

}  // namespace trimtab::tools
