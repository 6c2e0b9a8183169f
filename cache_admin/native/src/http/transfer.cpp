#include "http/transfer.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>

#include "base/text.hpp"

namespace hepdeck {
namespace {

// Timeouts come from XrdCl's variables, so that one setting holds for every protocol.
long seconds(const char* name, long otherwise) {
  const long value = std::strtol(environment_variable(name).c_str(), nullptr, 10);
  return value > 0 ? value : otherwise;
}

bool is_hang_up(CURLcode result) {
  return result == CURLE_GOT_NOTHING || result == CURLE_SEND_ERROR || result == CURLE_RECV_ERROR ||
         result == CURLE_SSL_CONNECT_ERROR;
}

bool means_unreachable(CURLcode result) {
  return result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_COULDNT_RESOLVE_PROXY ||
         result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT || result == CURLE_PARTIAL_FILE ||
         result == CURLE_HTTP2_STREAM || is_hang_up(result);
}

}  // namespace

template <typename Value>
void Transfer::set(CURLoption option, Value value) {
  const CURLcode result = curl_easy_setopt(handle_.get(), option, value);
  if (result != CURLE_OK) fail(curl_easy_strerror(result));
}

Transfer::Transfer(HttpRequest request, std::function<void(HttpResponse)> done)
    : request_(std::move(request)), done_(std::move(done)), connect_time_(seconds("XRD_CONNECTIONWINDOW", 10)) {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_BUFFERSIZE, 256L * 1024);
  set(CURLOPT_CONNECTTIMEOUT, connect_time_.count());
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, request_.is_server_dead ? seconds("XRD_STREAMTIMEOUT", 180) : 15L);
  if (request_.is_server_dead) {
    set(CURLOPT_XFERINFOFUNCTION, &on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
  }
  if (request_.is_probe) {
    set(CURLOPT_TIMEOUT, connect_time_.count());
    set(CURLOPT_FRESH_CONNECT, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
  }
  if (request_.connections) set(CURLOPT_SHARE, request_.connections.get());
  set(CURLOPT_HEADERFUNCTION, &on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &on_body);
  set(CURLOPT_WRITEDATA, this);
  set_message();
  set_security();
}

void Transfer::set_message() {
  set(CURLOPT_URL, request_.url.c_str());
  // libcurl refuses to sign a request that has CURLOPT_PATH_AS_IS.
  set(CURLOPT_PATH_AS_IS, request_.signer ? 0L : 1L);
  set(CURLOPT_USERAGENT, "hepdeck");
  std::vector<std::string> headers = request_.headers;
  if (request_.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (request_.method != "GET") {
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }
  if (!request_.body.empty() || request_.method == "PUT" || request_.method == "POST") {
    // libcurl signs a body only if it is given as POSTFIELDS. A header without a value removes libcurl's own.
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.empty() ? static_cast<const void*>("") : request_.body.data());
    headers.emplace_back("Expect:");
    const auto is_type = [](const std::string& header) {
      return strncasecmp(header.c_str(), "content-type:", 13) == 0;
    };
    if (std::ranges::none_of(headers, is_type)) headers.emplace_back("Content-Type: application/octet-stream");
  }
  for (const std::string& header : headers) {
    if (header.find_first_of("\r\n") != std::string::npos) fail("A request header holds a line break");
    curl_slist* longer = curl_slist_append(headers_.get(), header.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(longer);
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::set_security() {
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  set(CURLOPT_MAXREDIRS, 16L);
  if (const auto& signer = request_.signer) {
    set(CURLOPT_AWS_SIGV4, ("aws:amz:" + signer->region + ":s3").c_str());
    set(CURLOPT_USERNAME, signer->access_key.c_str());
    set(CURLOPT_PASSWORD, signer->secret_key.c_str());
  } else {
    // Signed requests follow no redirect: libcurl would withhold the signature from another host, but not the header
    // with the session token.
    set(CURLOPT_FOLLOWLOCATION, request_.is_probe ? 0L : 1L);
  }
  if (const auto& client = request_.certificate) {
    set(CURLOPT_SSLCERT, client->certificate.c_str());
    set(CURLOPT_SSLKEY, client->key.c_str());
    // Without a password, OpenSSL would prompt at the terminal.
    set(CURLOPT_KEYPASSWD, "");
  }
  // Trust the grid's certificate authorities besides OpenSSL's own, as Davix does. OpenSSL takes a list of directories.
  const std::string bundle = environment_variable("SSL_CERT_FILE");
  if (!bundle.empty()) set(CURLOPT_CAINFO, bundle.c_str());
  const std::string directories = environment_variable("X509_CERT_DIR", "/etc/grid-security/certificates") + ':' +
                                  environment_variable("SSL_CERT_DIR", "/etc/ssl/certs");
  set(CURLOPT_CAPATH, directories.c_str());
}

std::size_t Transfer::on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) noexcept {
  try {
    static_cast<Transfer*>(self)->take_header({data, size});
    return size;
  } catch (...) {
    return CURL_WRITEFUNC_ERROR;
  }
}

std::size_t Transfer::on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) noexcept {
  try {
    return static_cast<Transfer*>(self)->take_body(bytes_of({data, size})) ? size : CURL_WRITEFUNC_ERROR;
  } catch (...) {
    return CURL_WRITEFUNC_ERROR;
  }
}

int Transfer::on_progress(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                          curl_off_t /*sent*/) noexcept {
  const auto& transfer = *static_cast<Transfer*>(self);
  const bool is_silent = std::chrono::steady_clock::now() - transfer.last_heard_ > transfer.connect_time_;
  return is_silent && *transfer.request_.is_server_dead ? 1 : 0;
}

void Transfer::take_header(std::string_view line) {
  last_heard_ = std::chrono::steady_clock::now();
  if (line.starts_with("HTTP/")) {
    response_.headers.clear();
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &response_.status);
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    std::string name(line.substr(0, colon));
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    response_.headers[name] = trimmed(line.substr(colon + 1));
    if (name == "location" && line.find("dcache-http-uuid=") != std::string_view::npos) {
      response_.holds_mover = true;
      if (!request_.connections) set(CURLOPT_FORBID_REUSE, 1L);
    }
  }
}

bool Transfer::take_body(ByteView part) {
  last_heard_ = std::chrono::steady_clock::now();
  if (request_.receive) {
    ended_early_ = !request_.receive(response_, part);
    response_.received += part.size();
    return !ended_early_;
  }
  if (response_.body.size() + part.size() > request_.max_body) {
    fail("The answer is longer than expected");
    return false;
  }
  put_bytes(response_.body, part);
  response_.received += part.size();
  ended_early_ = request_.partial_only && response_.status != 206 && response_.received > 1024;
  return !ended_early_;
}

void Transfer::end(CURLcode result) {
  long redirects = 0;
  const char* url = nullptr;
  curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_COUNT, &redirects);
  curl_easy_getinfo(handle_.get(), CURLINFO_EFFECTIVE_URL, &url);
  if (redirects > 0 && url != nullptr) response_.redirected_to = url;
  if (result == CURLE_ABORTED_BY_CALLBACK) result = CURLE_OPERATION_TIMEDOUT;
  // libcurl's longer message may quote the URL.
  if (result != CURLE_OK && !ended_early_ && response_.error.empty()) {
    fail(curl_easy_strerror(result));
    response_.unreachable = means_unreachable(result);
    response_.bad_certificate = result == CURLE_SSL_CERTPROBLEM || result == CURLE_BAD_FUNCTION_ARGUMENT;
    response_.hung_up_on_tls = is_hang_up(result) && url != nullptr && std::string_view(url).starts_with("https");
  }
  handle_.reset();
}

void Transfer::run_callback() noexcept {
  if (!response_.error.empty()) response_.status = 0;
  try {
    done_(std::move(response_));
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody to throw to, and other requests must go on
  }
}

}  // namespace hepdeck
