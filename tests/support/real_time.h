// Checks that code is fit for a control loop.
#pragma once

#include <gtest/gtest.h>

#include <functional>

// How often this process has allocated, freed or locked.
int AllocationsAndLocks();

// For a call that may lock to wake a pool, or while XLA's threads are still tidying up.
int AllocationsOfThisThread();

// Runs `work` in a child process, where it must return true without any of those or a system call.
testing::AssertionResult RunsInRealTime(const std::function<bool()>& work);
