// Calls that a debugger or an emulator carries out on the host. None needs a heap.

#pragma once

#include <cstddef>

namespace semihosting {

// Each returns whether it transferred exactly `size` bytes, the whole of the file.
bool ReadFile(const char* path, void* data, std::size_t size);
bool WriteFile(const char* path, const void* data, std::size_t size);

void Print(const char* text);
void PrintError(const char* text);

// The arguments, joined by spaces. Returns false if they don't fit.
bool ReadCommandLine(char* text, std::size_t capacity);

[[noreturn]] void Exit(int status);

}  // namespace semihosting
