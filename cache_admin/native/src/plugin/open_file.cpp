#include "plugin/open_file.hpp"

#include "plugin/plugin_url.hpp"
#include "read/address.hpp"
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
  if (is_open()) return {XrdCl::stError, XrdCl::errInvalidOp};
  if (!only_reads(flags) || is_third_party_copy(url)) return open_uncached(url, flags, mode, handler, timeout);
  open_for_reading(from_plugin_url(url), route_, {.flags = flags, .timeout = timeout},
                   [self = shared_from_this(), reply = std::make_shared<Reply>(handler)](const OpenedFile& opened) {
                     {
                       const std::scoped_lock lock(self->mutex_);
                       self->opened_ = opened;
                       self->opened_at_ = Clock::now();
                     }
                     reply->send(Response::of(opened.status));
                   });
  return {};
}

Status OpenFile::open_uncached(const std::string& url, Flags::Flags flags, XrdCl::Access::Mode mode,
                               XrdCl::ResponseHandler* handler, Timeout timeout) {
  if (is_plugin_url(url) || is_http_url(url)) {
    return {XrdCl::stError, XrdCl::errNotSupported, 0, "The cache only reads http and mounted files"};
  }
  const std::string target = route_.own_connections ? on_own_connection(url) : url;
  return answer(
      handler, [&](auto* inner) { return uncached_->Open(target, flags, mode, inner, timeout); },
      [self = shared_from_this(), address = address_of(url)](Response response, const auto& reply) {
        if (response.status.IsOK()) {
          const std::scoped_lock lock(self->mutex_);
          self->written_address_ = address;
        }
        self->forget_written();
        reply->send(std::move(response));
      });
}

Status OpenFile::stat(bool force, XrdCl::ResponseHandler* handler, Timeout timeout) {
  std::unique_lock lock(mutex_);
  const OpenedFile opened = opened_;
  // RNTuple forces a stat straight after the open, which has just fetched one.
  const bool fresh = opened.file && !changed_ && Clock::now() - opened_at_ < std::chrono::milliseconds(100);
  lock.unlock();
  const auto file = origin();
  if (opened.file && !file->IsOpen()) {
    // Even a forced Stat reports the state that was opened, since reads return no other.
    post([handler, identity = opened.identity] {
      const std::uint64_t modified = identity.unchecked ? identity.seen : identity.modified;
      Reply(handler).send(
          Response::of(std::make_unique<XrdCl::StatInfo>("0", identity.size, XrdCl::StatInfo::IsReadable, modified)));
    });
    return {};
  }
  return answer(
      handler, [&](auto* inner) { return file->Stat(force && !fresh, inner, timeout); },
      [self = shared_from_this(), is_cached = opened.file != nullptr, identity = opened.identity](Response response,
                                                                                                  const auto& reply) {
        if (const auto* info = is_cached ? response.as<XrdCl::StatInfo>() : nullptr) {
          // For a ROOT file, the identity's time need not be the data server's.
          const bool is_newer = !identity.has_uuid && info->GetModTime() > identity.modified;
          if (info->GetSize() != identity.size || is_newer) self->changed_ = true;
        }
        reply->send(std::move(response));
      });
}

Status OpenFile::read(ReadRequest request, XrdCl::ResponseHandler* handler) {
  const auto file = changed_ ? nullptr : opened().file;
  const auto direct = origin();
  // An empty file may be one that is still to be written.
  auto pieces = file && (file->size() > 0 || !direct->IsOpen()) ? request.pieces(file->size()) : std::nullopt;
  if (!pieces && file && !direct->IsOpen()) {
    return {XrdCl::stError, XrdCl::errInvalidArgs, 0, "The read is empty, or goes past the end of the file"};
  }
  if (!pieces) {
    return answer(
        handler, [&](auto* inner) { return request.send_to(*direct, inner); },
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
    reply->send(outcome.kind == Outcome::Kind::kComplete ? request.response(pieces) : Response::of(status_of(outcome)));
  });
}

void OpenFile::deliver_from_origin(Response response, Reply& reply) const {
  route_.counters->add(Count::kFromOrigin, response.bytes_read());
  reply.send(std::move(response));
}

Status OpenFile::close(XrdCl::ResponseHandler* handler, Timeout timeout) {
  const auto direct = origin();
  const auto request = [&](auto* inner) { return direct->Close(inner, timeout); };
  const auto file = opened().file;
  if (!file) {
    return answer(handler, request, [self = shared_from_this()](Response response, const auto& reply) {
      self->forget_written();
      reply->send(std::move(response));
    });
  }
  // XrdCl itself gives this error for a Close with reads in flight.
  if (cached_reads_ > 0) return {XrdCl::stError, XrdCl::errInvalidOp};
  // Nothing was written, so the origin's answer cannot matter, and the reader need not wait for it.
  if (direct->IsOpen()) call(request, [direct](const Response&) {});
  closing_ = true;
  {
    const std::scoped_lock lock(mutex_);
    opened_ = {};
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

void OpenFile::abandon() noexcept {
  std::unique_lock lock(mutex_);
  const auto file = std::exchange(opened_, {}).file;
  lock.unlock();
  if (file) file->close();
}

bool OpenFile::is_open() const { return opened().file || uncached_->IsOpen(); }

// A file that is not open at an XRootD server reports none. ROOT would ask that server for its limits, and wait.
bool OpenFile::property(const std::string& name, std::string& value) const {
  const auto file = origin();
  if (!file->IsOpen() && (name == "DataServer" || name == "LastURL")) return false;
  return file->GetProperty(name, value);
}

std::shared_ptr<XrdCl::File> OpenFile::origin() const {
  const auto replicas = opened().replicas;
  const auto file = replicas ? replicas->xrootd_file() : nullptr;
  return file ? file : uncached_;
}

OpenedFile OpenFile::opened() const {
  const std::scoped_lock lock(mutex_);
  return opened_;
}

}  // namespace hepdeck
