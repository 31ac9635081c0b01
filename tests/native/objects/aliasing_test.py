from jax_to_ir.native.objects import aliasing


def test_an_access_lists_the_other_scopes_of_a_disjoint_domain():
    ir = (
        "  store i8 0, ptr %a, !alias.scope !3\n"
        '!0 = distinct !{!0, i1 true, !"domain"}\n'
        "!1 = distinct !{!1, !0}\n!2 = distinct !{!2, !0}\n!3 = !{!1}\n"
    )
    rewritten = aliasing.with_listed_scopes(ir)
    assert "!alias.scope !3, !noalias !4\n" in rewritten and "!4 = !{!2}\n" in rewritten
    assert "i1 true" not in rewritten


def test_only_an_array_that_a_kernel_just_reads_becomes_noalias():
    kernel = (
        "define ptr @k(ptr %0) #0 {\n"
        "  %2 = load ptr, ptr %0, !dereferenceable !1\n"
        "  %3 = load ptr, ptr %0, !dereferenceable !1\n"
        "  call void @helper(ptr readonly %2, ptr %3)\n"
        "  ret ptr null\n}"
    )
    rewritten = aliasing.with_unaliased_inputs(kernel)
    assert "define internal ptr @k.body(ptr %0, ptr noalias readonly %input2) #0 {" in rewritten
    assert "call ptr @k.body(ptr %0, ptr %2)" in rewritten
