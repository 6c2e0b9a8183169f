#include "plugin/file_plugin.hpp"

namespace hepdeck {

Status FilePlugin::Open(const std::string& url, XrdCl::OpenFlags::Flags flags, XrdCl::Access::Mode mode,
                        Handler* handler, Timeout timeout) {
  return guarded([&] { return file()->open(url, flags, mode, handler, timeout); });
}

Status FilePlugin::Close(Handler* handler, Timeout timeout) {
  return guarded([&] { return file()->close(handler, timeout); });
}

Status FilePlugin::Stat(bool force, Handler* handler, Timeout timeout) {
  return guarded([&] { return file()->stat(force, handler, timeout); });
}

Status FilePlugin::Read(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler, Timeout timeout) {
  return read_one(ReadRequest::Kind::kPlain, {offset, size, buffer}, handler, timeout);
}

Status FilePlugin::PgRead(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler, Timeout timeout) {
  return read_one(ReadRequest::Kind::kPages, {offset, size, buffer}, handler, timeout);
}

Status FilePlugin::VectorRead(const XrdCl::ChunkList& chunks, void* buffer, Handler* handler, Timeout timeout) {
  return guarded([&] { return file()->read(ReadRequest::vector(chunks, buffer, timeout), handler); });
}

Status FilePlugin::read_one(ReadRequest::Kind kind, const XrdCl::ChunkInfo& chunk, Handler* handler, Timeout timeout) {
  return guarded([&] {
    return blank_on_failure(chunk, handler, [&](Handler* inner) {
      return file()->read({.kind = kind, .chunks = {chunk}, .timeout = timeout}, inner);
    });
  });
}

// A file that is still closing in the background is replaced by one that was never opened, which XrdCl treats as it
// does a closed one.
std::shared_ptr<OpenFile> FilePlugin::file() const {
  const std::scoped_lock lock(mutex_);
  if (file_->is_closing()) file_ = std::make_shared<OpenFile>(route_);
  return file_;
}

}  // namespace hepdeck
