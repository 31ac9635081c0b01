#pragma once

// What a static initializer sets, in an object that only `alwayslink` keeps.
int& Registered();
