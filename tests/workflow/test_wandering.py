from tests.workflow.wandering import wander


def test_after_a_random_week_the_results_equal_a_fresh_runs(tmp_path):
    wander(tmp_path, seed=0, steps=30)
