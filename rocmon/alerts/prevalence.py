"""Tell a model that got worse from positives that got rarer."""


def ppv_fall_from_prevalence(
    *, baseline_ppv: float, ppv: float, baseline_prevalence: float, prevalence: float
) -> float:
    """How much of the fall from `baseline_ppv` to `ppv` an unchanged model would show too.

    The result is in points of PPV, between 0 and the whole fall. By Bayes' rule the odds of PPV move
    in step with the odds of prevalence while sensitivity and specificity stand still.
    """
    if prevalence >= baseline_prevalence or ppv >= baseline_ppv:
        return 0.0
    true_flags = baseline_ppv * prevalence * (1 - baseline_prevalence)
    false_flags = (1 - baseline_ppv) * (1 - prevalence) * baseline_prevalence
    expected = true_flags / (true_flags + false_flags) if true_flags else 0.0
    return baseline_ppv - max(expected, ppv)
