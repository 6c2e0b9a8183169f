// Watching a request that an origin has yet to answer, to tell a slow server from a dead one.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "read/counters.hpp"

namespace hepdeck {

/// A request holds its `Wait` until it ends. If that takes long, the user is told which server it waits for, and the
/// server is asked from time to time whether it is alive.
class Wait : public std::enable_shared_from_this<Wait> {
 public:
  /// Probes the server, and breaks the request off if the server is dead and the `Wait` still exists.
  using Check = std::function<void(const std::weak_ptr<Wait>&)>;

  static std::shared_ptr<Wait> begin(std::string server, std::shared_ptr<Counters> counters, Check check);

  Wait(std::string server, std::shared_ptr<Counters> counters, Check check);

 private:
  void look_after(std::chrono::seconds delay);
  void look();

  std::string server_;
  std::shared_ptr<Counters> counters_;
  Check check_;
  int looks_ = 0;
};

/// Runs `job` after `delay`, on a thread that is not XrdCl's. The job must not block.
void after(std::chrono::milliseconds delay, std::function<void()> job);

}  // namespace hepdeck
