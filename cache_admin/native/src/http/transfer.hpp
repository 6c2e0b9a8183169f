// One HTTP request as a libcurl handle.
#pragma once

#include <curl/curl.h>

#include <chrono>
#include <memory>

#include "http/messages.hpp"

namespace hepdeck {

class Transfer {
 public:
  /// Reads timeouts and certificate paths from the environment, which only the caller's thread can do safely.
  Transfer(HttpRequest request, std::function<void(HttpResponse)> done);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() = default;

  /// Returns null if the request cannot be sent. `run_callback` then reports why.
  [[nodiscard]] CURL* handle() const { return response_.error.empty() ? handle_.get() : nullptr; }
  /// Records libcurl's result, and releases the handle.
  void end(CURLcode result);
  void fail(std::string reason) { response_.error = std::move(reason); }
  void run_callback() noexcept;

 private:
  template <typename Value>
  void set(CURLoption option, Value value);
  void set_message();
  void set_security();
  static std::size_t on_header(char* data, std::size_t one, std::size_t size, void* self) noexcept;
  static std::size_t on_body(char* data, std::size_t one, std::size_t size, void* self) noexcept;
  static int on_progress(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) noexcept;
  void take_header(std::string_view line);
  bool take_body(ByteView part);

  HttpRequest request_;
  std::function<void(HttpResponse)> done_;
  HttpResponse response_;
  bool ended_early_ = false;
  std::chrono::seconds connect_time_;
  std::chrono::steady_clock::time_point last_heard_ = std::chrono::steady_clock::now();
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace hepdeck
