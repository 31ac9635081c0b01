// WASI has no working directory, so its C library starts every program in "/". This starts it in
// $PWD. The linker's --wrap brings this object into only those programs that open a path.

#include <stdlib.h>
#include <unistd.h>

int __real___wasilibc_find_relpath(const char*, const char**, char**, size_t);

int __wrap___wasilibc_find_relpath(const char* path, const char** prefix, char** rest,
                                   size_t size) {
  return __real___wasilibc_find_relpath(path, prefix, rest, size);
}

__attribute__((constructor(101))) static void EnterWorkingDirectory(void) {
  const char* directory = getenv("PWD");
  if (directory != NULL) chdir(directory);
}
