// The library's C functions. XrdCl loads it because XRD_PLUGIN names it, or `hepdeck_cache.plugin` loads and calls it.
#include <XrdCl/XrdClDefaultEnv.hh>
#include <XrdCl/XrdClPlugInManager.hh>

#include "plugin/file_plugin.hpp"
#include "plugin/file_state.hpp"
#include "plugin/plugin_url.hpp"
#include "plugin/source_plugin.hpp"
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
      if (!route) return nullptr;
      if (is_http_url(url) || is_plugin_url(url)) return std::make_unique<SourcePlugin>(*route).release();
      return is_xrootd_url(url) ? std::make_unique<FilePlugin>(*route).release() : nullptr;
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

// Returns null if another plug-in has claimed all URLs. The factory is never unregistered: XrdCl would delete it, while
// another thread might be opening a file.
Factory* registered_factory() {
  XrdCl::PlugInManager* plugins = XrdCl::DefaultEnv::GetPlugInManager();
  if (plugins->GetFactory("") == nullptr) {
    auto factory = std::make_unique<Factory>();
    if (plugins->RegisterDefaultFactory(factory.get())) return factory.release();
  }
  return dynamic_cast<Factory*>(plugins->GetFactory(""));
}

std::optional<Route> current_route() {
  auto* factory = dynamic_cast<Factory*>(XrdCl::DefaultEnv::GetPlugInManager()->GetFactory(""));
  return factory != nullptr ? factory->current() : std::nullopt;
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

/// Asks the origin about a file, and blocks. Returns "size modified server stamp head", with the head in hexadecimal,
/// or "!" and an error message. The text is valid until this thread's next call.
const char* hepdeck_state_of(const char* location) noexcept {
  try {
    thread_local std::string text;
    const auto route = hepdeck::current_route();
    if (!route) return "!Another XrdCl plug-in is in force.";
    const auto [status, identity, head] = hepdeck::state_of(location, *route);
    text.clear();
    for (const std::uint64_t field : {identity.size, identity.modified, identity.server, identity.stamp}) {
      text += std::to_string(field) + ' ';
    }
    for (const std::byte byte : head) text += hepdeck::hex(std::to_integer<std::uint64_t>(byte)).substr(14);
    if (!status.IsOK()) text = '!' + hepdeck::describe(status);
    return text.c_str();
  } catch (...) {
    return "!The cache's plug-in failed.";
  }
}

/// Announces the baskets that the reader of an open file of this size is going to read. Returns true if small reads are
/// best, since the next ones are fetched while the reader computes. Reads from a bucket are not fetched ahead.
bool hepdeck_announce(std::uint64_t file_size, const hepdeck::Basket* baskets, std::size_t count) noexcept {
  try {
    const auto route = hepdeck::current_route();
    return route && hepdeck::ReadAhead::announce(file_size, {baskets, count}) && !route->settings.has_tier("bucket");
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
