// Prints what the library computes, and what look-ups in it find and do not find.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

unsigned work(int x);
extern const char *copied;
static const char *volatile words[400] = {[0 ... 399] = "word"};

int main(void) {
  for (int i = 0; i < 20; i++)
    printf("%u %s %s\n", work(i), copied, words[i * 20]);
  for (int i = 0; i < 1000; i++) {
    char name[32];
    Dl_info info;
    snprintf(name, sizeof name, "export%d", i);
    void *found = dlsym(RTLD_DEFAULT, name);
    if (found && dladdr(found, &info))
      printf("%s %s\n", name, info.dli_sname);
  }
  return 0;
}
