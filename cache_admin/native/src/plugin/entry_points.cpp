// The library's C functions. XrdCl loads it because its configuration names it, or `hepdeck_cache.plugin` loads and
// calls it.
#include <XrdCl/XrdClDefaultEnv.hh>
#include <XrdCl/XrdClPlugInManager.hh>

#include <future>
#include <sstream>

#include "content/sample.hpp"
#include "plugin/claims.hpp"
#include "plugin/file_plugin.hpp"
#include "plugin/plugin_url.hpp"
#include "read/address.hpp"
#include "read/read_ahead.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck {
namespace {

// XrdCl owns the factory, and deletes it at exit. Files hold their own copy of a route, and so outlive it.
class Factory final : public XrdCl::PlugInFactory {
 public:
  /// If this returns null, XrdCl uses its own file class.
  XrdCl::FilePlugIn* CreateFile(const std::string& url) override {
    try {
      const auto route = current();
      if (!route || !(is_xrootd_url(url) || is_http_url(url))) return nullptr;
      return std::make_unique<FilePlugin>(*route).release();
    } catch (...) {
      return nullptr;
    }
  }

  XrdCl::FileSystemPlugIn* CreateFileSystem(const std::string& /*url*/) override { return nullptr; }

  /// Returns the route in force, which is the newest.
  std::optional<Route> current() {
    const std::scoped_lock lock(mutex_);
    return routes_.empty() ? std::nullopt : std::optional(routes_.rbegin()->second);
  }

  /// Returns a positive ticket for `leave`.
  std::int64_t enter(Route route) {
    const std::scoped_lock lock(mutex_);
    routes_.emplace(++last_ticket_, std::move(route));
    return last_ticket_;
  }

  void leave(std::int64_t ticket) {
    const std::scoped_lock lock(mutex_);
    routes_.erase(ticket);
  }

 private:
  std::mutex mutex_;
  std::map<std::int64_t, Route> routes_;
  std::int64_t last_ticket_ = 0;
};

XrdCl::PlugInFactory* factory_in_force() {
  return XrdCl::DefaultEnv::GetPlugInManager()->GetFactory(to_plugin_url("/"));
}

// Returns null if another plug-in has claimed root:// URLs. The factory is never unregistered: XrdCl would delete it,
// while another thread might be opening a file.
Factory* registered_factory() {
  if (factory_in_force() == nullptr) {
    auto factory = std::make_unique<Factory>();
    if (XrdCl::DefaultEnv::GetPlugInManager()->RegisterDefaultFactory(factory.get())) return factory.release();
  }
  return dynamic_cast<Factory*>(factory_in_force());
}

std::optional<Route> current_route() {
  auto* factory = dynamic_cast<Factory*>(factory_in_force());
  return factory != nullptr ? factory->current() : std::nullopt;
}

// Calls `start` with a callback, waits for that to be called, and returns its argument.
template <typename Answer>
Answer awaited(const auto& start) {
  auto promise = std::make_shared<std::promise<Answer>>();
  auto answer = promise->get_future();
  start([promise = std::move(promise)](const Answer& given) { promise->set_value(given); });
  return answer.get();
}

// Returns what `compute` does, or "!" and a message. The text is valid until this thread's next call.
const char* text_from(const std::function<std::string()>& compute) noexcept {
  try {
    thread_local std::string text;
    text = compute();
    return text.c_str();
  } catch (...) {
    return "!The cache's plug-in failed.";
  }
}

std::string state_text(const Replicas::Opening& opening) {
  if (!opening.status.IsOK()) return '!' + describe(opening.status);
  const Identity& identity = opening.identity;
  const bool has_uuid = identity.has_uuid || (identity.unchecked && identity.fingerprint != Digest{});
  std::ostringstream text;
  text << identity.size << ' ' << identity.modified << ' ' << identity.server << ' ' << identity.stamp << ' '
       << has_uuid << ' ' << hex(identity.fingerprint) << ' ';
  for (const std::byte byte : opening.head) text << hex(std::to_integer<std::uint64_t>(byte)).substr(14);
  return text.str();
}

Digest digest_in(const std::string& digits) {
  if (digits.empty()) return {};
  return {.high = std::stoull(digits.substr(0, 16), nullptr, 16), .low = std::stoull(digits.substr(16), nullptr, 16)};
}

// The reverse of `state_text`. Returns nothing for a file without first bytes, as one on tape is.
std::optional<Replicas::Opening> opening_in(const std::string& state) {
  Replicas::Opening opening{.status = {}};
  Identity& identity = opening.identity;
  std::string fingerprint;
  std::string head;
  std::istringstream text(state);
  if (!(text >> identity.size >> identity.modified >> identity.server >> identity.stamp >> identity.has_uuid >>
        fingerprint >> head)) {
    return std::nullopt;
  }
  identity.fingerprint = digest_in(fingerprint);
  for (std::size_t at = 0; at < head.size(); at += 2) {
    opening.head.push_back(static_cast<std::byte>(std::stoul(head.substr(at, 2), nullptr, 16)));
  }
  describe_head(identity, opening.head, identity.has_uuid);
  return opening;
}

}  // namespace
}  // namespace hepdeck

#pragma GCC visibility push(default)
extern "C" {

XrdVERSIONINFO(XrdClGetPlugIn, hepdeck)

    void* XrdClGetPlugIn(const void* /*configuration*/) noexcept {
  try {
    auto factory = std::make_unique<hepdeck::Factory>();
    factory->enter(hepdeck::make_route(hepdeck::Settings::from_environment()));
    return static_cast<XrdCl::PlugInFactory*>(factory.release());
  } catch (...) {
    return nullptr;
  }
}

/// Routes the files that are opened from now on. Returns a ticket, or 0 on failure.
std::int64_t hepdeck_enter(const char* settings) noexcept {
  try {
    hepdeck::Factory* factory = hepdeck::registered_factory();
    if (factory == nullptr) return 0;
    hepdeck::Route route = hepdeck::make_route(hepdeck::Settings::from_list(settings));
    route.own_connections = true;
    return factory->enter(std::move(route));
  } catch (...) {
    return 0;
  }
}

void hepdeck_leave(std::int64_t ticket) noexcept {
  hepdeck::guarded([&] {
    if (hepdeck::Factory* factory = hepdeck::registered_factory()) factory->leave(ticket);
    return hepdeck::Status();
  });
}

/// Returns the plug-in URL through which XrdCl reads `location`, an http URL or a path, or null if `location` should be
/// read as it is. The text is valid until this thread's next call.
const char* hepdeck_plugin_url(const char* location) noexcept {
  try {
    thread_local std::string url;
    const auto route = hepdeck::current_route();
    if (!route || !hepdeck::needs_plugin_url(location, route->settings)) return nullptr;
    url = hepdeck::to_plugin_url(location);
    return url.c_str();
  } catch (...) {
    return nullptr;
  }
}

/// Asks the origin about a file, and blocks. Returns "size modified server stamp has_uuid fingerprint head", with the
/// last two in hexadecimal, or "!" and an error message. The text is valid until this thread's next call.
const char* hepdeck_state_of(const char* location) noexcept {
  return hepdeck::text_from([&]() -> std::string {
    auto route = hepdeck::current_route();
    if (!route) return "!Another XrdCl plug-in is in force.";
    route->keeps_anything = true;
    route->reads_through_xcache = false;
    const auto replicas = hepdeck::replicas_of(location, *route);
    using Opening = hepdeck::Replicas::Opening;
    return hepdeck::state_text(hepdeck::awaited<Opening>([&](auto opened) { replicas->open(std::move(opened)); }));
  });
}

/// Claims a file, and returns a ticket for `hepdeck_release`, or 0. `replicas` has a location on each line. `version`
/// is empty, or a result of `hepdeck_version_of`. `state` is empty, or a result of `hepdeck_state_of`.
std::int64_t hepdeck_claim(const char* location, const char* replicas, const char* version,
                           const char* state) noexcept {
  try {
    hepdeck::Claim terms{.replicas = {}, .version = hepdeck::digest_in(version), .checked = hepdeck::opening_in(state)};
    std::istringstream list(replicas);
    for (std::string replica; std::getline(list, replica);) terms.replicas.push_back(replica);
    return hepdeck::claim(location, std::move(terms));
  } catch (...) {
    return 0;
  }
}

void hepdeck_release(std::int64_t ticket) noexcept {
  hepdeck::guarded([&] {
    hepdeck::release(ticket);
    return hepdeck::Status();
  });
}

/// Returns the fingerprint of a claimed file, or zeros if no open has shown it.
const char* hepdeck_version_of(const char* location) noexcept {
  return hepdeck::text_from([&] { return hepdeck::hex(hepdeck::claim_on(location).version); });
}

/// Drops the cached bytes of a file, or with `if_bypassed` only if reads go past the store. This blocks.
void hepdeck_drop(const char* location, bool if_bypassed) noexcept {
  hepdeck::guarded([&] {
    const auto route = hepdeck::current_route();
    if (!route || !route->store || (if_bypassed && !route->bypasses_store)) return hepdeck::Status();
    if (const auto address = hepdeck::address_of(location)) route->store->forget(*address);
    return hepdeck::Status();
  });
}

/// Opens a file for `hepdeck_read`, and blocks. Returns the file's size, or "!" and an error message. After a success,
/// `handle` is for `hepdeck_close`. With no route in force, nothing is cached.
const char* hepdeck_open(const char* location, void** handle) noexcept {
  return hepdeck::text_from([&] {
    const hepdeck::Route route = hepdeck::current_route().value_or(hepdeck::make_route({}));
    const auto opened = hepdeck::awaited<hepdeck::OpenedFile>(
        [&](auto then) { hepdeck::open_for_reading(location, route, {}, std::move(then)); });
    if (!opened.status.IsOK()) return '!' + hepdeck::describe(opened.status);
    *handle = std::make_unique<hepdeck::OpenedFile>(opened).release();
    return std::to_string(opened.file->size());
  });
}

/// Fills `buffer` with `count` ranges within the file, end to end, and blocks. `ranges` has each start and stop.
/// Returns nothing, or "!" and an error message.
const char* hepdeck_read(void* handle, const std::uint64_t* ranges, std::size_t count, std::byte* buffer) noexcept {
  return hepdeck::text_from([&] {
    hepdeck::Pieces pieces;
    for (const std::uint64_t* range = ranges; range != ranges + (2 * count); range += 2) {
      pieces.push_back({.start = range[0], .data = {buffer, range[1] - range[0]}});
      buffer += range[1] - range[0];
    }
    const hepdeck::Status status = hepdeck::status_of(hepdeck::awaited<hepdeck::Outcome>(
        [&](auto done) { static_cast<hepdeck::OpenedFile*>(handle)->file->read(pieces, {}, std::move(done)); }));
    return status.IsOK() ? "" : '!' + hepdeck::describe(status);
  });
}

void hepdeck_close(void* handle) noexcept {
  const std::unique_ptr<hepdeck::OpenedFile> opened(static_cast<hepdeck::OpenedFile*>(handle));
  opened->file->close();
}

/// Announces the baskets that the reader of an open file of this size is going to read. Returns true if small reads are
/// best, since the next ones are fetched while the reader computes. Reads from a bucket are not fetched ahead.
bool hepdeck_announce(std::uint64_t file_size, const hepdeck::Basket* baskets, std::size_t count) noexcept {
  try {
    const auto route = hepdeck::current_route();
    return route && route->keeps_anything && hepdeck::ReadAhead::announce(file_size, {baskets, count}) &&
           !route->settings.has_tier("bucket");
  } catch (...) {
    return false;
  }
}

/// Adds to a counter on behalf of a cache outside this library. `count` is a `Count`.
void hepdeck_count(int count, std::uint64_t amount) noexcept {
  hepdeck::guarded([&] {
    if (const auto route = hepdeck::current_route()) route->counters->add(static_cast<hepdeck::Count>(count), amount);
    return hepdeck::Status();
  });
}

/// Changes one of XrdCl's settings, unless it came from the environment. Returns the value that it had.
int hepdeck_swap_setting(const char* name, int value) noexcept {
  int previous = value;
  hepdeck::guarded([&] {
    XrdCl::Env* settings = XrdCl::DefaultEnv::GetEnv();
    if (settings->GetInt(name, previous)) settings->PutInt(name, value);
    return hepdeck::Status();
  });
  return previous;
}
}
#pragma GCC visibility pop
