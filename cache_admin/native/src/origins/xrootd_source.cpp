#include "origins/xrootd_source.hpp"

#include <mutex>
#include <set>

#include "base/per_process.hpp"
#include "xcache/proxied_origin.hpp"
#include "xrdcl/liveness.hpp"
#include "xrdcl/outage.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck {
namespace {

// The origins that have served a file themselves, from a disk with no tape behind it. A stat would tell nothing that
// their opens do not, and would cost a round trip.
class PlainServers {
 public:
  bool has(const XrdCl::URL& url) {
    const std::scoped_lock lock(mutex_);
    return names_.contains(name_of(url));
  }

  void set(const XrdCl::URL& url, bool is_plain) {
    const std::scoped_lock lock(mutex_);
    names_.erase(name_of(url));
    if (is_plain) names_.insert(name_of(url));
  }

 private:
  std::mutex mutex_;
  std::set<std::string> names_;
};

Identity identify(const XrdCl::StatInfo& info, const std::string& server) {
  // Only the extended stat format has a change time, and only there is the id known to be an inode.
  const std::string stamp = info.ExtendedFormat() ? info.GetId() + ' ' + std::to_string(info.GetChangeTime()) : "";
  return {.address = {},
          .size = info.GetSize(),
          .modified = info.GetModTime(),
          .head = {},
          .server = hash64(bytes_of(server)),
          .stamp = hash64(bytes_of(stamp))};
}

// The times of an XCache's copy move as it fills.
bool is_proxy(const Response& response) {
  return response.hosts && !response.hosts->empty() && (response.hosts->back().flags & kXR_attrProxy) != 0;
}

}  // namespace

XrootdSource::XrootdSource(const std::string& url, Route route, OpenOptions options)
    : url_(route.own_connections ? on_own_connection(url) : url),
      route_(std::move(route)),
      options_(std::move(options)) {
  // XrdCl would open the file again after a lost connection, and go on with whichever replica it got.
  file_->SetProperty("ReadRecovery", "false");
}

void XrootdSource::open(Opened opened) {
  asked_ = std::chrono::steady_clock::now();
  if (const auto outage = route_.offline ? known_outage(url_) : std::nullopt) {
    post([opened = std::move(opened), status = *outage] { opened({.status = status, .is_outage = true}); });
    return;
  }
  const bool stat_first = options_.is_cached && !per_process<PlainServers>().has(url_);
  // A host name that does not resolve fails before anything is sent, and callers expect an answer on XrdCl's threads.
  post([self = shared_from_this(), stat_first, opened = std::move(opened)] {
    stat_first ? self->stat_and_open(opened) : self->open_file(opened);
  });
}

void XrootdSource::stat_and_open(const Opened& opened) {
  const XrdCl::URL url(url_);
  const auto origin = std::make_shared<XrdCl::FileSystem>(url, false);
  call_or_fail(
      [&](auto* handler) { return origin->Stat(url.GetPathWithFilteredParams(), handler, options_.timeout); },
      [self = shared_from_this(), origin, wait = wait_for_origin(url, route_.counters),
       opened](const Response& response) {
        const bool redirected = self->take_hosts(response);
        if (is_outage(response.status)) {
          opened(self->failure(response.status));
          return;
        }
        const auto* info = response.as<XrdCl::StatInfo>();
        if (info && info->TestFlags(XrdCl::StatInfo::Offline) && info->TestFlags(XrdCl::StatInfo::IsReadable)) {
          const Identity identity = identify(*info, name_of(self->url_));
          if (self->options_.is_cached(identity)) {
            opened({.status = {}, .identity = identity, .is_on_tape = true});
            return;
          }
        }
        if (info && !redirected) self->from_namespace_.emplace(*info);
        self->open_file(opened);
      });
}

void XrootdSource::open_file(const Opened& opened) {
  call_or_fail(
      [&](auto* handler) { return file_->Open(url_, options_.flags, XrdCl::Access::None, handler, options_.timeout); },
      [self = shared_from_this(), wait = wait_for_origin(url_, route_.counters), opened](const Response& response) {
        opened(self->take_open(response));
      });
}

Source::Opening XrootdSource::take_open(const Response& response) {
  const bool redirected = take_hosts(response);
  // The Stat is not forced, so XrdCl answers at once from what came with the open.
  XrdCl::StatInfo* answered = nullptr;
  const Status status = response.status.IsOK() ? file_->Stat(false, answered) : response.status;
  const std::unique_ptr<XrdCl::StatInfo> own(answered);
  if (!status.IsOK()) return failure(status);

  const bool has_tape =
      own->TestFlags(XrdCl::StatInfo::BackUpExists | XrdCl::StatInfo::Offline) ||
      (from_namespace_ && from_namespace_->TestFlags(XrdCl::StatInfo::BackUpExists | XrdCl::StatInfo::Offline));
  per_process<PlainServers>().set(url_, !redirected && !has_tape && own->GetModTime() != 0);
  const bool by_namespace =
      from_namespace_ && from_namespace_->GetSize() == own->GetSize() && (redirected || own->GetModTime() == 0);
  std::string times_url = url_;
  if (!by_namespace) file_->GetProperty("LastURL", times_url);
  const XrdCl::StatInfo& info = by_namespace ? *from_namespace_ : *own;

  reader_ = std::make_shared<XrootdOrigin>(file_, route_.counters);
  if (route_.reads_through_xcache) {
    using Times = xcache::OriginState::Times;
    const Times of_server = redirected ? Times::kOfReplica : Times::kOfFile;
    const xcache::OriginState state(times_url, info, by_namespace ? Times::kOfNamespace : of_server);
    if (auto proxied = xcache::ProxiedOrigin::wrap(reader_, url_, state, route_)) reader_ = std::move(proxied);
  }
  Identity identity = identify(info, name_of(times_url));
  identity.has_moving_times = is_proxy(response);
  return {.status = {}, .identity = identity};
}

Source::Opening XrootdSource::failure(const Status& status) const {
  if (route_.offline && redirected_to_.empty()) record_outage(url_, status, asked_);
  return {.status = route_.reads_through_xcache ? xcache::attribute_to_origin(status) : status,
          .is_outage = is_outage(status) || is_unavailable(status)};
}

bool XrootdSource::take_hosts(const Response& response) {
  redirected_to_.clear();
  if (!response.hosts || response.hosts->empty()) return false;
  const XrdCl::HostInfo& last = response.hosts->back();
  if (name_of(last.url) == name_of(url_)) return false;
  redirected_to_ = name_of(last.url);
  note_redirect(url_, last.url);
  return true;
}

void XrootdSource::fetch(const Pieces& pieces, FetchOptions options, Done done) {
  reader_->fetch(pieces, options, std::move(done));
}

}  // namespace hepdeck
