#include "xrdcl/liveness.hpp"

#include <XrdCl/XrdClDefaultEnv.hh>
#include <XrdCl/XrdClFileSystem.hh>
#include <XrdCl/XrdClPostMaster.hh>

#include <deque>
#include <map>
#include <mutex>

#include "base/per_process.hpp"
#include "xrdcl/calls.hpp"
#include "xrdcl/outage.hpp"

namespace hepdeck {
namespace {

constexpr std::size_t kServersKept = 16;

struct Redirects {
  std::mutex mutex;
  /// The latest servers that each origin has redirected to, by the origin's channel.
  std::map<std::string, std::deque<XrdCl::URL>> servers;
};

// A server works through a connection's requests in turn, so the ping takes a connection of its own.
void hang_up_if_dead(const XrdCl::URL& server, const std::weak_ptr<Wait>& wait) {
  if (running_post_master() == nullptr) return;
  XrdCl::URL aside = server;
  XrdCl::URL::ParamsMap parameters = aside.GetParams();
  parameters["xrdcl.intent"] = "hepdeck-ping";
  aside.SetParams(parameters);
  int seconds = 0;
  XrdCl::DefaultEnv::GetEnv()->GetInt("ConnectionWindow", seconds);
  const auto pinged = std::make_shared<XrdCl::FileSystem>(aside, false);
  call_or_fail([&](auto* handler) { return pinged->Ping(handler, static_cast<Timeout>(seconds)); },
               [pinged, server, wait](const Response& response) {
                 if (!is_outage(response.status)) return;
                 // Closing a connection waits for XrdCl's threads.
                 after({}, [server, wait] {
                   XrdCl::PostMaster* post_master = wait.expired() ? nullptr : running_post_master();
                   if (post_master != nullptr) post_master->ForceDisconnect(server);
                 });
               });
}

}  // namespace

std::string name_of(const XrdCl::URL& server) { return server.GetHostName() + ':' + std::to_string(server.GetPort()); }

std::shared_ptr<Wait> wait_for_server(const XrdCl::URL& server, const std::shared_ptr<Counters>& counters) {
  return Wait::begin(name_of(server), counters, [server](const auto& wait) { hang_up_if_dead(server, wait); });
}

std::shared_ptr<Wait> wait_for_origin(const XrdCl::URL& origin, const std::shared_ptr<Counters>& counters) {
  auto& redirects = per_process<Redirects>();
  const std::scoped_lock lock(redirects.mutex);
  std::deque<XrdCl::URL> servers = redirects.servers[origin.GetChannelId()];
  const std::string name = name_of(origin) + (servers.empty() ? "" : ", or a server behind it");
  servers.push_back(origin);
  return Wait::begin(name, counters, [servers = std::move(servers)](const auto& wait) {
    for (const XrdCl::URL& server : servers) hang_up_if_dead(server, wait);
  });
}

void note_redirect(const XrdCl::URL& origin, const XrdCl::URL& server) {
  auto& redirects = per_process<Redirects>();
  const std::scoped_lock lock(redirects.mutex);
  std::deque<XrdCl::URL>& servers = redirects.servers[origin.GetChannelId()];
  std::erase_if(servers, [&](const XrdCl::URL& known) { return known.GetChannelId() == server.GetChannelId(); });
  servers.push_front(server);
  if (servers.size() > kServersKept) servers.pop_back();
}

}  // namespace hepdeck
