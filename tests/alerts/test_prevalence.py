import pytest

from rocmon.alerts.prevalence import ppv_fall_from_prevalence


def explained(ppv, prevalence):
    """For a model with sensitivity and specificity 0.8, whose PPV is 0.5 at prevalence 0.2."""
    return ppv_fall_from_prevalence(baseline_ppv=0.5, ppv=ppv, baseline_prevalence=0.2, prevalence=prevalence)


def test_unchanged_model_owes_its_whole_fall_to_prevalence():
    assert explained(ppv=4 / 13, prevalence=0.1) == pytest.approx(0.5 - 4 / 13)


def test_worse_model_owes_only_part_of_its_fall_to_prevalence():
    assert explained(ppv=0.2, prevalence=0.1) == pytest.approx(0.5 - 4 / 13)


def test_prevalence_explains_no_more_than_the_fall():
    assert explained(ppv=0.45, prevalence=0.1) == pytest.approx(0.05)


def test_higher_prevalence_explains_nothing():
    assert explained(ppv=0.3, prevalence=0.4) == 0


def test_no_positives_explain_everything():
    assert explained(ppv=0, prevalence=0) == 0.5
