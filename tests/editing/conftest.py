import pytest

from edited import Project


@pytest.fixture(scope="session")
def two_topics(tmp_path_factory):
    """Tests must not change it."""
    project = Project.start(tmp_path_factory.mktemp("two"), "money", "food")
    project.update()
    return project


@pytest.fixture
def project(two_topics, tmp_path):
    return two_topics.copy(tmp_path / "project")
