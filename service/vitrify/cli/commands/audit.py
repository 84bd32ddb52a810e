"""`vitrify audit`."""

import click

from vitrify.cli import registry


@click.command("audit")
@click.option("--kind", help="Only changes to a dataset, a model, a plant or a key.")
@click.option("--name", help="Only changes to what has this name.")
@click.option("--limit", default=50, show_default=True, help="The most to print, up to 1000.")
@click.option("--before", "cursor", type=int, help="Only changes with a lower id than this.")
@registry.as_json
def command(as_json: bool, **filters: object) -> None:
    """Who changed which dataset, model, plant or key, newest first."""
    service = registry.service()

    from vitrify.store.audit import AuditSearch
    from vitrify.usecases.documents import validate
    from vitrify.usecases.keys import list_changes

    page = list_changes(service, validate(AuditSearch, filters))
    columns = ("id", "created_at", "created_by", "action", "kind", "name", "details")
    registry.show_table(page.entries, columns, as_json)
