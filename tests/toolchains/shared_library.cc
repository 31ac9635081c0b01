#include <stdexcept>
#include <string>

// Returns -1 for what is not a number, by way of an exception.
extern "C" int ParseNumber(const char* text) {
  try {
    return std::stoi(text);
  } catch (const std::invalid_argument&) {
    return -1;
  }
}
