// The XrdCl file plug-in for http and mounted files.
#pragma once

#include <XrdCl/XrdClPlugInInterface.hh>

#include <mutex>

#include "origins/source.hpp"
#include "read/cached_file.hpp"
#include "xrdcl/read_request.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck {

/// This plug-in only reads. The ROOT handlers leave files that are opened for writing to ROOT.
class SourcePlugin final : public XrdCl::FilePlugIn {
 public:
  using Handler = XrdCl::ResponseHandler;

  explicit SourcePlugin(Route route) : route_(std::move(route)) {}
  SourcePlugin(const SourcePlugin&) = delete;
  SourcePlugin& operator=(const SourcePlugin&) = delete;
  ~SourcePlugin() override;

  Status Open(const std::string& url, XrdCl::OpenFlags::Flags flags, XrdCl::Access::Mode mode, Handler* handler,
              Timeout timeout) override;
  Status Close(Handler* handler, Timeout timeout) override;
  Status Stat(bool force, Handler* handler, Timeout timeout) override;
  using FilePlugIn::Read;
  Status Read(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler, Timeout timeout) override;
  Status PgRead(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler, Timeout timeout) override;
  Status VectorRead(const XrdCl::ChunkList& chunks, void* buffer, Handler* handler, Timeout timeout) override;
  [[nodiscard]] bool IsOpen() const override { return state_->file() != nullptr; }

 private:
  /// The open file, which is shared with an Open that is under way.
  class State {
   public:
    void set(std::shared_ptr<CachedFile> file, std::uint64_t modified);
    std::shared_ptr<CachedFile> take();
    std::shared_ptr<CachedFile> file();
    std::uint64_t modified();

   private:
    std::mutex mutex_;
    std::shared_ptr<CachedFile> file_;
    std::uint64_t modified_ = 0;
  };

  Status read_one(ReadRequest::Kind kind, const XrdCl::ChunkInfo& chunk, Handler* handler);
  Status read(ReadRequest request, Handler* handler);

  Route route_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace hepdeck
