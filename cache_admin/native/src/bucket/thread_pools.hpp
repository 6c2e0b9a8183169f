// The threads that wait for the object store, so that XrdCl's threads need not.
#pragma once

#include "base/per_process.hpp"
#include "base/thread_pool.hpp"

namespace hepdeck::bucket {

/// Reads and writes have separate pools, so that slow uploads delay no read.
struct ThreadPools {
  ThreadPool readers{16};
  ThreadPool writers{4};
};

inline ThreadPools& thread_pools() { return per_process<ThreadPools>(); }

}  // namespace hepdeck::bucket
