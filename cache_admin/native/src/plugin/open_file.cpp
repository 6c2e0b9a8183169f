#include "plugin/open_file.hpp"

#include "plugin/file_state.hpp"
#include "read/address.hpp"
#include "read/empty_store.hpp"
#include "xcache/proxied_origin.hpp"
#include "xrdcl/outage.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck {
namespace {

using Flags = XrdCl::OpenFlags;
using Clock = std::chrono::steady_clock;

bool only_reads(Flags::Flags flags) {
  constexpr unsigned kHarmless =
      kXR_open_read | kXR_refresh | kXR_seqio | kXR_nowait | kXR_force | kXR_async | kXR_retstat;
  return (static_cast<unsigned>(flags) & ~kHarmless) == 0;
}

}  // namespace

Status OpenFile::answer(XrdCl::ResponseHandler* handler, const Request& request,
                        std::function<void(Response, const SharedReply&)> then) {
  const auto reply = std::make_shared<Reply>(handler);
  Status status = guarded([&] {
    return call(request, [reply, then = std::move(then)](Response response) { then(std::move(response), reply); });
  });
  if (!status.IsOK() || status.code == XrdCl::suAlreadyDone) reply->cancel();
  return status;
}

Status OpenFile::open(const std::string& url, Flags::Flags flags, XrdCl::Access::Mode mode,
                      XrdCl::ResponseHandler* handler, Timeout timeout) {
  if (offline_) return {XrdCl::stError, XrdCl::errInvalidOp};
  const bool by_xcache = route_.settings.has_tier("xcache");
  const auto address = route_.store || by_xcache ? address_of(url) : std::nullopt;
  const std::string target = route_.own_connections && is_xrootd_url(url) ? on_own_connection(url) : url;
  const bool may_go_offline = route_.offline && route_.store && address && only_reads(flags);
  if (const auto outage = may_go_offline && !origin_->IsOpen() ? known_outage(target) : std::nullopt) {
    post([self = shared_from_this(), address, outage, handler] {
      Reply(handler).send(Response::of(self->open_offline(*address, *outage)));
    });
    return {};
  }
  const auto request = [&](auto* inner) { return origin_->Open(target, flags, mode, inner, timeout); };
  const auto then = [=, self = shared_from_this(), asked = Clock::now()](Response response, const auto& reply) {
    if (may_go_offline && is_outage(response.status)) {
      record_outage(target, response.status, asked);
      reply->send(Response::of(self->open_offline(*address, response.status)));
    } else if (!response.status.IsOK() || !address) {
      if (by_xcache) response.status = xcache::attribute_to_origin(response.status);
      reply->send(std::move(response));
    } else if (!only_reads(flags)) {
      {
        const std::scoped_lock lock(self->mutex_);
        self->written_address_ = address;
      }
      self->forget_written();
      reply->send(std::move(response));
    } else {
      const auto held = std::make_shared<Response>(std::move(response));
      self->attach_cache(target, *address, [reply, held] { reply->send(std::move(*held)); });
    }
  };
  Status status = answer(handler, request, then);
  // A host name that does not resolve fails before anything is sent.
  if (!may_go_offline || !is_outage(status)) return status;
  post([then, status, handler] { then(Response::of(status), std::make_shared<Reply>(handler)); });
  return {};
}

Status OpenFile::open_offline(const std::string& address, const Status& failure) {
  const auto known = route_.store->last_known(address);
  auto file = CachedFile::open_unchecked(unreachable_origin(failure), *route_.store, route_.counters, address);
  if (!known || !file) return with_note(failure, "the origin is down, and this file is not cached");
  const std::scoped_lock lock(mutex_);
  cached_ = std::move(file);
  modified_ = known->modified;
  offline_ = true;
  return {};
}

void OpenFile::attach_cache(const std::string& url, const std::string& address, std::function<void()> then) {
  // The Stat is not forced, so XrdCl answers at once from what came with the open. It holds the file's lock as it does
  // so, which rules out continuing from a handler.
  XrdCl::StatInfo* answered = nullptr;
  if (!origin_->Stat(false, answered).IsOK()) {
    then();
    return;
  }
  const std::unique_ptr<XrdCl::StatInfo> info(answered);
  std::shared_ptr<Origin> origin = std::make_shared<XrootdOrigin>(origin_);
  auto store = route_.store;
  if (auto proxied =
          route_.settings.has_tier("xcache") ? xcache::ProxiedOrigin::wrap(origin, url, *info, route_) : nullptr) {
    origin = std::move(proxied);
    if (!store) store = std::make_shared<EmptyStore>();
  }
  if (!store) {
    then();
    return;
  }
  CachedFile::open(origin, store, route_.counters, identify(address, *info, *origin_),
                   [self = shared_from_this(), modified = info->GetModTime(), then = std::move(then)](auto file) {
                     {
                       const std::scoped_lock lock(self->mutex_);
                       self->cached_ = std::move(file);
                       self->modified_ = modified;
                       self->opened_ = Clock::now();
                     }
                     then();
                   });
}

Status OpenFile::stat(bool force, XrdCl::ResponseHandler* handler, Timeout timeout) {
  std::unique_lock lock(mutex_);
  const auto file = cached_;
  const std::uint64_t modified = modified_;
  // RNTuple forces a stat straight after the open, which has just fetched one.
  const bool fresh = file && !changed_ && Clock::now() - opened_ < std::chrono::milliseconds(100);
  lock.unlock();
  if (file && offline_) {
    post([handler, size = file->size(), modified] {
      Reply(handler).send(
          Response::of(std::make_unique<XrdCl::StatInfo>("0", size, XrdCl::StatInfo::IsReadable, modified)));
    });
    return {};
  }
  return answer(
      handler, [&](auto* inner) { return origin_->Stat(force && !fresh, inner, timeout); },
      [self = shared_from_this(), file, modified](Response response, const auto& reply) {
        const auto* info = response.as<XrdCl::StatInfo>();
        if (file && info && (info->GetSize() != file->size() || info->GetModTime() != modified)) self->changed_ = true;
        reply->send(std::move(response));
      });
}

Status OpenFile::read(ReadRequest request, XrdCl::ResponseHandler* handler) {
  const auto file = changed_ ? nullptr : cached();
  auto pieces = file ? request.pieces(file->size()) : std::nullopt;
  if (!pieces && offline_) return {XrdCl::stError, XrdCl::errInvalidArgs, 0, "the read is not within the file"};
  if (!pieces) {
    return answer(
        handler, [&](auto* inner) { return request.send_to(*origin_, inner); },
        [self = shared_from_this()](Response response, const auto& reply) {
          self->deliver_from_origin(std::move(response), *reply);
        });
  }
  ++cached_reads_;
  post([self = shared_from_this(), file, request = std::move(request), pieces = std::move(*pieces), handler] {
    self->read_cached(file, request, pieces, std::make_shared<Reply>(handler));
  });
  return {};
}

void OpenFile::read_cached(const std::shared_ptr<CachedFile>& cached, const ReadRequest& request, const Pieces& pieces,
                           const SharedReply& reply) {
  const FetchOptions options{.timeout = static_cast<std::uint32_t>(request.timeout),
                             .checked = request.kind == ReadRequest::Kind::kPages};
  cached->read(pieces, options, [self = shared_from_this(), request, pieces, reply](const Outcome& outcome) {
    --self->cached_reads_;
    if (outcome.kind == Outcome::Kind::kComplete) {
      reply->send(request.response(pieces));
    } else if (outcome.kind == Outcome::Kind::kFailed) {
      reply->send(Response::of(std::any_cast<Status>(outcome.error)));
    } else {
      // The file has shrunk. The reader gets what the origin says now, with nothing old mixed in.
      self->changed_ = true;
      call_or_fail([&](auto* inner) { return request.send_to(*self->origin_, inner); },
                   [self, reply](Response response) { self->deliver_from_origin(std::move(response), *reply); });
    }
  });
}

void OpenFile::deliver_from_origin(Response response, Reply& reply) const {
  route_.counters->add(Count::kFromOrigin, response.bytes_read());
  reply.send(std::move(response));
}

Status OpenFile::close(XrdCl::ResponseHandler* handler, Timeout timeout) {
  const auto request = [&](auto* inner) { return origin_->Close(inner, timeout); };
  const auto file = cached();
  if (!file) {
    return answer(handler, request, [self = shared_from_this()](Response response, const auto& reply) {
      self->forget_written();
      reply->send(std::move(response));
    });
  }
  // XrdCl itself gives this error for a Close with reads in flight.
  if (cached_reads_ > 0) return {XrdCl::stError, XrdCl::errInvalidOp};
  // Nothing was written, so the origin's answer cannot matter, and the reader need not wait for it.
  if (!offline_) call(request, [origin = origin_](const Response&) {});
  closing_ = true;
  {
    const std::scoped_lock lock(mutex_);
    cached_.reset();
  }
  post([file, handler] { file->close([handler] { answer_close(handler); }); });
  return {};
}

void OpenFile::forget_written() const noexcept {
  const Status status = guarded([&] {
    const std::scoped_lock lock(mutex_);
    if (written_address_ && route_.store) route_.store->forget(*written_address_);
    return Status();
  });
  if (!status.IsOK()) route_.counters->add(Count::kFaults);
}

bool OpenFile::is_open() const { return offline_ || origin_->IsOpen(); }

// Offline, the file reports no data server. Otherwise ROOT would ask that server for its limits, and wait.
bool OpenFile::property(const std::string& name, std::string& value) const {
  if (offline_ && (name == "DataServer" || name == "LastURL")) return false;
  return origin_->GetProperty(name, value);
}

std::shared_ptr<CachedFile> OpenFile::cached() const {
  const std::scoped_lock lock(mutex_);
  return cached_;
}

}  // namespace hepdeck
