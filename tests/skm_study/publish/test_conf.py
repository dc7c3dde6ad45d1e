from skm_study.publish import conf


def test_a_formula_is_cut_only_outside_brackets():
    pieces = list(conf._terms(r"f(a + b) = \frac{c - d}{e} + g"))
    assert pieces == ["f(a + b)", r"{} = \frac{c - d}{e}", "{} + g"]
