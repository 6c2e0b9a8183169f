// An object store that speaks S3.
#pragma once

#include "bucket/object_store.hpp"
#include "http/client.hpp"
#include "read/settings.hpp"

namespace hepdeck::bucket {

/// Signs requests with the keys that its settings give or name, and looks for no others.
class S3 final : public ObjectStore {
 public:
  S3(Settings settings, Clock::duration timeout);

  void list(const std::string& prefix, const std::function<void(ObjectInfo)>& each) override;
  std::vector<std::optional<Bytes>> get(const std::vector<Slice>& slices) override;
  void put(const std::string& key, const Bytes& content) override;
  void remove(const std::vector<std::string>& keys) override;

 private:
  struct Call {
    std::string method;
    /// The path and query that follow the bucket's URL.
    std::string target;
    const Slice* slice = nullptr;
    const Bytes* body = nullptr;
  };

  /// Returns whether `call` fails because of its object, and not because of the store.
  [[nodiscard]] bool is_object_damaged(const Call& call) const;
  [[nodiscard]] std::vector<HttpResponse> send(std::span<const Call> calls) const;
  [[nodiscard]] std::vector<HttpResponse> send_at_once(std::span<const Call> calls) const;
  [[nodiscard]] HttpRequest request_for(const Call& call) const;
  [[nodiscard]] std::string path_of(const std::string& key) const;

  Settings settings_;
  std::string prefix_;
  Clock::duration timeout_;
};

}  // namespace hepdeck::bucket
