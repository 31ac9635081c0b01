// The XLA library must use the system's libstdc++, as TensorFlow does: objects pass between the
// two, and a program may replace operator new. These are the functions that the pinned g++ calls
// and that the oldest libstdc++ which TensorFlow accepts lacks. //tests/pins:host_binaries_test
// names any that a change adds.
#include <cxxabi.h>

#include <exception>
#include <new>
#include <sstream>

[[noreturn]] void ThrowBadArrayNewLength() __asm__("_ZSt28__throw_bad_array_new_lengthv");
[[noreturn]] void CallTerminate(void* exception) __asm__("__cxa_call_terminate");
void ConstructStringStream(void* memory) __asm__(
    "_ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEEC1Ev");

void ThrowBadArrayNewLength() { throw std::bad_array_new_length(); }

void CallTerminate(void* exception) {
  if (exception) abi::__cxa_begin_catch(exception);
  std::terminate();
}

void ConstructStringStream(void* memory) {
  new (memory) std::stringstream(std::ios::in | std::ios::out);
}
