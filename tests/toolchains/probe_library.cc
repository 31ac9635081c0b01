#include "tests/toolchains/probe_library.h"

int& Registered() {
  static int registered = 0;
  return registered;
}
