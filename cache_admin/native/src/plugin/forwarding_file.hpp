// The XrdCl file calls that bypass the cache.
#pragma once

#include <XrdCl/XrdClPlugInInterface.hh>

#include "xrdcl/calls.hpp"

namespace hepdeck {

/// Passes writes and control requests to the origin unchanged.
class ForwardingFile : public XrdCl::FilePlugIn {
 public:
  using Handler = XrdCl::ResponseHandler;

  Status Write(std::uint64_t offset, std::uint32_t size, const void* buffer, Handler* handler,
               Timeout timeout) override {
    return guarded([&] { return origin()->Write(offset, size, buffer, handler, timeout); });
  }
  Status Write(std::uint64_t offset, XrdCl::Buffer&& buffer, Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->Write(offset, std::move(buffer), handler, timeout); });
  }
  Status Write(std::uint64_t offset, std::uint32_t size, XrdCl::Optional<std::uint64_t> source_offset, int source,
               Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->Write(offset, size, source_offset, source, handler, timeout); });
  }
  Status PgWrite(std::uint64_t offset, std::uint32_t size, const void* buffer, std::vector<std::uint32_t>& checksums,
                 Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->PgWrite(offset, size, buffer, checksums, handler, timeout); });
  }
  Status VectorWrite(const XrdCl::ChunkList& chunks, Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->VectorWrite(chunks, handler, timeout); });
  }
  Status WriteV(std::uint64_t offset, const iovec* buffers, int count, Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->WriteV(offset, buffers, count, handler, timeout); });
  }
  Status Sync(Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->Sync(handler, timeout); });
  }
  Status Truncate(std::uint64_t size, Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->Truncate(size, handler, timeout); });
  }
  Status Fcntl(const XrdCl::Buffer& argument, Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->Fcntl(argument, handler, timeout); });
  }
#if HEPDECK_XROOTD >= 6
  Status Fcntl(XrdCl::QueryCode::Code query, const XrdCl::Buffer& argument, Handler* handler,
               Timeout timeout) override {
    return guarded([&] { return origin()->Fcntl(query, argument, handler, timeout); });
  }
#endif
  Status Visa(Handler* handler, Timeout timeout) override {
    return guarded([&] { return origin()->Visa(handler, timeout); });
  }
  bool SetProperty(const std::string& name, const std::string& value) override {
    return guarded_test([&] { return origin()->SetProperty(name, value); });
  }

 protected:
  [[nodiscard]] virtual std::shared_ptr<XrdCl::File> origin() const = 0;

  template <typename Test>
  static bool guarded_test(const Test& test) noexcept {
    return guarded([&] { return Status(test() ? XrdCl::stOK : XrdCl::stError); }).IsOK();
  }
};

}  // namespace hepdeck
