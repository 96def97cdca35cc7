// Binds symbols in every way that the loader has, and prints who answered. scene.bash builds the
// libraries. Each of their functions returns the number of its library.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

int everywhere(void), late(void), versioned(void), weak_first(void), next_after_7(void);
int *unique_in_3(void), *unique_in_9(void), only_11(void), protected_in_12(void);
int absent(void) __attribute__((weak));
double weigh(double, double, double, double, double, double, double, double, int, int, int, int,
             int, int);
extern int copied;
extern __thread int per_thread;

static void *open_library(const char *name, int flags) {
  void *library = dlopen(name, flags);
  if (!library) {
    puts(dlerror());
    exit(1);
  }
  return library;
}

static int ask(void *library, const char *name) {
  int (*function)(void) = dlsym(library, name);
  return function ? function() : -1;
}

static void open_and_close(void) {
  void *first = open_library("libplugin20.so", RTLD_NOW | RTLD_GLOBAL);
  void *second = open_library("libplugin21.so", RTLD_LAZY | RTLD_GLOBAL);
  int (*plugged)(void) = dlsym(first, "plugged");
  printf("global %d %d\n", plugged(), ask(second, "ask_everywhere"));
  dlclose(first);
  printf("closed %d %d\n", ask(RTLD_DEFAULT, "only_20"), ask(RTLD_DEFAULT, "plugged"));
  void *deep = open_library("libplugin22.so", RTLD_NOW | RTLD_DEEPBIND);
  printf("deep %d %d\n", ask(deep, "ask_everywhere"), ask(RTLD_DEFAULT, "only_22"));
  void *apart = dlmopen(LM_ID_NEWLM, "libplugin20.so", RTLD_NOW);
  printf("apart %d\n", apart ? ask(apart, "ask_everywhere") : -1);
}

static void *look_up_often(void *wrong) {
  for (int i = 0; i < 2000; i++)
    *(int *)wrong += only_11() != 11 || ask(RTLD_DEFAULT, "late") != 13;
  return NULL;
}

static void race(void) {
  pthread_t threads[3];
  int wrong[3] = {0};
  for (int i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, look_up_often, &wrong[i]);
  for (int i = 0; i < 20; i++)
    dlclose(open_library("libplugin20.so", RTLD_NOW | RTLD_GLOBAL));
  for (int i = 0; i < 3; i++)
    pthread_join(threads[i], NULL);
  printf("threads %d\n", wrong[0] + wrong[1] + wrong[2]);
}

int main(int count, char **arguments) {
  (void)arguments;
  printf("plain %d %d %d %d %d\n", everywhere(), late(), copied, per_thread, absent != NULL);
  printf("weak %d, next %d, protected %d\n", weak_first(), next_after_7(), protected_in_12());
  int (*older)(void) = dlvsym(RTLD_DEFAULT, "versioned", "V5");
  printf("versions %d %d\n", versioned(), older ? older() : -1);
  printf("unique %d\n", unique_in_3() == unique_in_9());
  printf("registers %g\n", weigh(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14));
  open_and_close();
  if (count > 1)
    race();
}
