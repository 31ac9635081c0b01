#pragma once

#include <cstdlib>
#include <iostream>

#define CHECK(condition)                                                      \
  if (!(condition)) {                                                         \
    std::cerr << __FILE__ ":" << __LINE__ << ": failed: " #condition << "\n"; \
    std::exit(1);                                                             \
  }
