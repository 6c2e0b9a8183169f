// Preloaded into xrootd, which has no setting for the address it listens at and no notion of an owner.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t size) {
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

// PR_SET_PDEATHSIG would fire as soon as the thread that started us ends, and a pipe stays open in the starter's forks.
static void *follow_starter(void *starter) {
  while (getppid() == (pid_t)(long)starter) {
    usleep(100000);
  }
  _exit(0);
}

__attribute__((constructor)) static void start_following(void) {
  const char *starter = getenv("HEPDECK_STARTER");
  pthread_t thread;
  if (starter == NULL || pthread_create(&thread, NULL, follow_starter, (void *)atol(starter)) != 0) {
    _exit(1);
  }
}
