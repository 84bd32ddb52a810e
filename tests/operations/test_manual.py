"""The manual's reference for operators, against the code."""

import re

from annotated_types import Le

from tests.deploy.processes import ROOT
from vitrify.settings import Settings


def test_the_table_of_settings_has_each_with_its_default_and_its_bound():
    page = (ROOT / "docs/operations.md").read_text()
    rows = re.findall(r"^\| `VITRIFY_(\w+)` \| (.*?) \| (.*) \|$", page, re.MULTILINE)
    assert [name.lower() for name, _, _ in rows] == list(Settings.model_fields)
    for name, default, meaning in rows:
        field = Settings.model_fields[name.lower()]
        if field.default is not None and not field.default_factory:
            assert default == f"`{field.default}`".lower()
        bounds = [str(rule.le) for rule in field.metadata if isinstance(rule, Le)]
        assert re.findall(r"At most (\d+)\.", meaning) == bounds


def test_the_table_of_packages_has_each():
    page = (ROOT / "docs/architecture.md").read_text()
    for package in (ROOT / "service/vitrify").glob("*/__init__.py"):
        assert f"`{package.parent.name}`" in page
