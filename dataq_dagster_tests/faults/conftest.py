import pytest

from dataq_dagster_tests.faults.story import Story


@pytest.fixture
def story(warehouse):
    """With its first chapter published."""
    story = Story(warehouse)
    story.go_on()
    story.heal()
    return story
