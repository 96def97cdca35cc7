// usage: server SOCKET
// Sends a sum to itself from a second thread, and prints it after its process's name and path.
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int sum(int count);

static void *call(void *address) {
  int client = socket(AF_UNIX, SOCK_STREAM, 0);
  int value = sum(1000);
  if (connect(client, address, sizeof(struct sockaddr_un)) ||
      write(client, &value, sizeof value) < 0)
    _exit(1);
  return NULL;
}

int main(int count, char **arguments) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  char name[NAME_MAX] = "";
  char path[PATH_MAX] = "";
  int value = 0;
  pthread_t thread;
  snprintf(address.sun_path, sizeof address.sun_path, "%s", arguments[count - 1]);
  int server = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(server, (struct sockaddr *)&address, sizeof address) || listen(server, 1) ||
      pthread_create(&thread, NULL, call, &address) ||
      read(accept(server, NULL, NULL), &value, sizeof value) < 0 || pthread_join(thread, NULL) ||
      prctl(PR_GET_NAME, name) || readlink("/proc/self/exe", path, sizeof path - 1) < 0) {
    perror("server");
    return 1;
  }
  printf("%s %s %d\n", name, path, value);
}
