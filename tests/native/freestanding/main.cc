// A jax_cc_library is linked whole, with all that it calls, even if nothing calls it.
int main() {}
