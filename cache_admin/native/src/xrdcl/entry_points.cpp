// The two ways in: XrdCl loads the library because XRD_PLUGIN names it, or `hepdeck_cache.plugin` calls it.
#include <XrdCl/XrdClDefaultEnv.hh>
#include <XrdCl/XrdClPlugInManager.hh>

#include "read/address.hpp"
#include "xrdcl/file_plugin.hpp"

namespace hepdeck {
namespace {

// XrdCl owns the factory, and deletes it at exit. Files hold their own copy of a route, and so outlive it.
class Factory final : public XrdCl::PlugInFactory {
 public:
  /// Given null, XrdCl goes on with its own file.
  XrdCl::FilePlugIn* CreateFile(const std::string& url) override {
    try {
      const std::scoped_lock lock(mutex_);
      if (routes_.empty() || !is_xrootd_url(url)) return nullptr;
      return std::make_unique<FilePlugin>(routes_.rbegin()->second).release();
    } catch (...) {
      return nullptr;
    }
  }

  XrdCl::FileSystemPlugIn* CreateFileSystem(const std::string& /*url*/) override { return nullptr; }

  /// The newest route applies. Returns a positive ticket for `leave`.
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

// Null if another plug-in has claimed all URLs. Once registered, ours stays: XrdCl would delete it on removal, while
// another thread might be opening a file.
Factory* registered_factory() {
  XrdCl::PlugInManager* plugins = XrdCl::DefaultEnv::GetPlugInManager();
  if (plugins->GetFactory("") == nullptr) {
    auto factory = std::make_unique<Factory>();
    if (plugins->RegisterDefaultFactory(factory.get())) return factory.release();
  }
  return dynamic_cast<Factory*>(plugins->GetFactory(""));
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
