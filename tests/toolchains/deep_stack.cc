// deep_stack KILOBYTES: uses that much stack, and exits with 0 if it kept what was written to it.
#include <cstdlib>

__attribute__((noinline)) static bool Descend(int kilobytes) {
  volatile int frame[256];
  for (volatile int& word : frame) word = kilobytes;
  return (kilobytes == 0 || Descend(kilobytes - 1)) && frame[0] == kilobytes;
}

int main(int, char** argv) { return Descend(std::atoi(argv[1])) ? 0 : 1; }
