"""Makes nests of loops for the operations that neither XLA nor a routine of the runtime takes."""
