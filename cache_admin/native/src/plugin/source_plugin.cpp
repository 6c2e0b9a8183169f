#include "plugin/source_plugin.hpp"

#include <utility>

#include "origins/http_source.hpp"
#include "origins/mount_source.hpp"
#include "origins/open_source.hpp"
#include "plugin/plugin_url.hpp"
#include "read/address.hpp"

namespace hepdeck {
namespace {

Status not_open() { return {XrdCl::stError, XrdCl::errInvalidOp}; }

bool writes(XrdCl::OpenFlags::Flags flags) {
  constexpr unsigned kWriting = kXR_open_updt | kXR_open_wrto | kXR_open_apnd | kXR_new | kXR_delete;
  return (static_cast<unsigned>(flags) & kWriting) != 0;
}

}  // namespace

void SourcePlugin::State::set(std::shared_ptr<CachedFile> file, std::uint64_t modified) {
  const std::scoped_lock lock(mutex_);
  file_ = std::move(file);
  modified_ = modified;
}

std::shared_ptr<CachedFile> SourcePlugin::State::take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(file_, nullptr);
}

std::shared_ptr<CachedFile> SourcePlugin::State::file() {
  const std::scoped_lock lock(mutex_);
  return file_;
}

std::uint64_t SourcePlugin::State::modified() {
  const std::scoped_lock lock(mutex_);
  return modified_;
}

// The destructor closes the file, since RNTuple's reader never does.
SourcePlugin::~SourcePlugin() {
  guarded([&] {
    if (const auto file = state_->take()) file->close();
    return Status();
  });
}

Status SourcePlugin::Open(const std::string& url, XrdCl::OpenFlags::Flags flags, XrdCl::Access::Mode /*mode*/,
                          Handler* handler, Timeout /*timeout*/) {
  return guarded([&]() -> Status {
    if (IsOpen()) return not_open();
    if (writes(flags)) {
      return {XrdCl::stError, XrdCl::errNotSupported, 0, "The cache only reads http and mounted files"};
    }
    const std::string location = from_plugin_url(url);
    std::shared_ptr<Source> source;
    if (is_http_url(location)) {
      source = std::make_shared<HttpSource>(location, route_.counters);
    } else {
      source = std::make_shared<MountSource>(location);
    }
    open_source(source, location, route_,
                [state = state_, reply = std::make_shared<Reply>(handler)](const OpenedSource& opened) {
                  state->set(opened.file, opened.modified);
                  reply->send(Response::of(opened.status));
                });
    return {};
  });
}

Status SourcePlugin::Close(Handler* handler, Timeout /*timeout*/) {
  return guarded([&] {
    post([file = state_->take(), handler] {
      const auto answer = [handler] { answer_close(handler); };
      file ? file->close(answer) : answer();
    });
    return Status();
  });
}

// Even a forced Stat reports the state that was opened, since reads return no other.
Status SourcePlugin::Stat(bool /*force*/, Handler* handler, Timeout /*timeout*/) {
  return guarded([&] {
    const auto file = state_->file();
    if (!file) return not_open();
    post([handler, size = file->size(), modified = state_->modified()] {
      Reply(handler).send(
          Response::of(std::make_unique<XrdCl::StatInfo>("0", size, XrdCl::StatInfo::IsReadable, modified)));
    });
    return Status();
  });
}

Status SourcePlugin::Read(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler,
                          Timeout /*timeout*/) {
  return read_one(ReadRequest::Kind::kPlain, {offset, size, buffer}, handler);
}

Status SourcePlugin::PgRead(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler,
                            Timeout /*timeout*/) {
  return read_one(ReadRequest::Kind::kPages, {offset, size, buffer}, handler);
}

Status SourcePlugin::VectorRead(const XrdCl::ChunkList& chunks, void* buffer, Handler* handler, Timeout timeout) {
  return guarded([&] { return read(ReadRequest::vector(chunks, buffer, timeout), handler); });
}

Status SourcePlugin::read_one(ReadRequest::Kind kind, const XrdCl::ChunkInfo& chunk, Handler* handler) {
  return guarded([&] {
    return blank_on_failure(chunk, handler,
                            [&](Handler* inner) { return read({.kind = kind, .chunks = {chunk}}, inner); });
  });
}

Status SourcePlugin::read(ReadRequest request, Handler* handler) {
  const auto file = state_->file();
  if (!file) return not_open();
  auto pieces = request.pieces(file->size());
  if (!pieces) return {XrdCl::stError, XrdCl::errInvalidArgs, 0, "The read is empty, or goes past the end of the file"};
  post([file, request = std::move(request), pieces = std::move(*pieces), handler] {
    file->read(pieces, {}, [request, pieces, reply = std::make_shared<Reply>(handler)](const Outcome& outcome) {
      const bool complete = outcome.kind == Outcome::Kind::kComplete;
      reply->send(complete ? request.response(pieces) : Response::of(std::any_cast<Status>(outcome.error)));
    });
  });
  return {};
}

}  // namespace hepdeck
