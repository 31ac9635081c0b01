// peak_memory FILE COMMAND...: writes the command's peak resident KB to FILE. A child of Python
// itself would report Python's size, which it has until it starts the command.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

int main(int, char** argv) {
  if (fork() == 0) _exit(execvp(argv[2], argv + 2));
  int status;
  rusage usage;
  wait3(&status, 0, &usage);
  std::ofstream(argv[1]) << usage.ru_maxrss;
  return status != 0;
}
