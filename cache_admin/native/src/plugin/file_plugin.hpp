// The XrdCl file plug-in for root:// files and plug-in URLs.
#pragma once

#include "plugin/forwarding_file.hpp"
#include "plugin/open_file.hpp"

namespace hepdeck {

/// XrdCl's file owns the plug-in, and may open it again after a Close, as ROOT does to change mode.
class FilePlugin final : public ForwardingFile {
 public:
  explicit FilePlugin(Route route) : route_(std::move(route)), file_(std::make_shared<OpenFile>(route_)) {}
  FilePlugin(const FilePlugin&) = delete;
  FilePlugin& operator=(const FilePlugin&) = delete;
  /// RNTuple's reader never closes its file.
  ~FilePlugin() override { file_->abandon(); }

  Status Open(const std::string& url, XrdCl::OpenFlags::Flags flags, XrdCl::Access::Mode mode, Handler* handler,
              Timeout timeout) override;
  Status Close(Handler* handler, Timeout timeout) override;
  Status Stat(bool force, Handler* handler, Timeout timeout) override;
  using ForwardingFile::Read;
  Status Read(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler, Timeout timeout) override;
  Status PgRead(std::uint64_t offset, std::uint32_t size, void* buffer, Handler* handler, Timeout timeout) override;
  Status VectorRead(const XrdCl::ChunkList& chunks, void* buffer, Handler* handler, Timeout timeout) override;
  [[nodiscard]] bool IsOpen() const override {
    return guarded_test([&] { return file()->is_open(); });
  }
  bool GetProperty(const std::string& name, std::string& value) const override {
    return guarded_test([&] { return file()->property(name, value); });
  }

 protected:
  [[nodiscard]] std::shared_ptr<XrdCl::File> origin() const override { return file()->origin(); }

 private:
  [[nodiscard]] std::shared_ptr<OpenFile> file() const;
  Status read_one(ReadRequest::Kind kind, const XrdCl::ChunkInfo& chunk, Handler* handler, Timeout timeout);

  Route route_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<OpenFile> file_;
};

}  // namespace hepdeck
