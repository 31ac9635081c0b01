"""Turns a plan into C++ and object files. Nothing else in the compiler knows C++."""
