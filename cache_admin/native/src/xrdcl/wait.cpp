#include "xrdcl/wait.hpp"

#include <cstdio>
#include <tuple>

#include "base/per_process.hpp"
#include "base/thread_pool.hpp"

namespace hepdeck {
namespace {

constexpr std::chrono::seconds kPatience{5};
// A wait is looked at every second. A probe may take ten.
constexpr int kLooksPerCheck = 12;

struct Timer {
  ThreadPool thread{1};
};

// Many requests may wait for one server, so each process says it only now and then.
bool is_time_to_say() {
  static std::atomic<std::chrono::steady_clock::time_point> next;
  const auto now = std::chrono::steady_clock::now();
  if (now < next.load()) return false;
  next = now + std::chrono::seconds(30);
  return true;
}

}  // namespace

void after(std::chrono::milliseconds delay, std::function<void()> job) {
  per_process<Timer>().thread.run(std::move(job), delay);
}

std::shared_ptr<Wait> Wait::begin(std::string server, std::shared_ptr<Counters> counters, Check check) {
  auto wait = std::make_shared<Wait>(std::move(server), std::move(counters), std::move(check));
  wait->look_after(kPatience);
  return wait;
}

Wait::Wait(std::string server, std::shared_ptr<Counters> counters, Check check)
    : server_(std::move(server)), counters_(std::move(counters)), check_(std::move(check)) {}

void Wait::look_after(std::chrono::seconds delay) {
  after(delay, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->look();
  });
}

void Wait::look() {
  counters_->note(Note::kAwaited, server_);
  if (is_time_to_say()) std::ignore = std::fprintf(stderr, "hepdeck: waiting for %s.\n", server_.c_str());
  if (looks_++ % kLooksPerCheck == 0) check_(weak_from_this());
  look_after(std::chrono::seconds(1));
}

}  // namespace hepdeck
