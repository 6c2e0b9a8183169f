// Preloaded into xrootd, which has no setting for the address it listens at and no notion of an owner.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr* address, socklen_t size) {
  if (address->sa_family == AF_INET6) {
    errno = EAFNOSUPPORT;
    return -1;
  }
  if (address->sa_family != AF_INET) {
    return (int)syscall(SYS_bind, socket, address, size);
  }
  struct sockaddr_in loopback;
  memcpy(&loopback, address, sizeof loopback);
  loopback.sin_addr.s_addr = inet_addr(HOST);
  return (int)syscall(SYS_bind, socket, &loopback, sizeof loopback);
}

static int remove_entry(const char* path, const struct stat* status, int type, struct FTW* place) {
  (void)status, (void)type, (void)place;
  remove(path);
  return 0;
}

// PR_SET_PDEATHSIG would fire as soon as the thread that started us ends, and a pipe stays open in the starter's forks.
static void* follow_starter(void* starter) {
  while (getppid() == (pid_t)(long)starter) {
    usleep(100000);
  }
  // A killed starter cannot clean up. FTW_PHYS keeps the walk from following the link to the served directory.
  const char* scratch = getenv("HEPDECK_SCRATCH");
  if (scratch != NULL) {
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  }
  _exit(0);
}

__attribute__((constructor)) static void start_following(void) {
  const char* starter = getenv("HEPDECK_STARTER");
  pthread_t thread;
  if (starter == NULL || pthread_create(&thread, NULL, follow_starter, (void*)atol(starter)) != 0) {
    _exit(1);
  }
}
