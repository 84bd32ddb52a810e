"""`vitrify keys`."""

from typing import get_args

import click

from vitrify.cli import registry
from vitrify.cli.registry import checked_name
from vitrify.store.caller import Role


@click.group("keys")
def command() -> None:
    """API keys and their roles."""


@command.command()
@click.argument("name", type=checked_name)
@click.option("--role", type=click.Choice(get_args(Role)), required=True, help="What it may do.")
@click.option(
    "--allow-simulated",
    is_flag=True,
    help="Give a control system answers that rest on simulated data.",
)
def create(name: str, role: Role, allow_simulated: bool) -> None:
    """Make a key and print its secret, which cannot be shown again."""
    service = registry.service()

    from vitrify.usecases.keys import NewKey, create_key

    new = NewKey(name=name, role=role, allow_simulated=allow_simulated)
    click.echo(create_key(service, new, registry.author()).secret)
    click.echo(f"This is the secret of {name}. Keep it now: it is not stored.", err=True)


@command.command("list")
@registry.as_json
def list_all(as_json: bool) -> None:
    """Every key, revoked ones too."""
    service = registry.service()

    from vitrify.usecases.keys import list_keys

    columns = ("name", "role", "allow_simulated", "created_at", "revoked_at")
    registry.show_table(list_keys(service), columns, as_json)


@command.command()
@click.argument("name", type=checked_name)
@click.argument("choice", type=click.Choice(["allow", "forbid"]))
def simulated(name: str, choice: str) -> None:
    """Allow or forbid the control system NAME answers that rest on simulated data."""
    service = registry.service()

    from vitrify.usecases.keys import KeyChange, change_key

    change = KeyChange(allow_simulated=choice == "allow")
    key = change_key(service, name, change, registry.author())
    click.echo(f"{name} {'may' if key.allow_simulated else 'may not'} use simulated plants")


@command.command()
@click.argument("name", type=checked_name)
def revoke(name: str) -> None:
    """Stop the key NAME at once, on every instance."""
    service = registry.service()

    from vitrify.usecases.keys import revoke_key

    revoke_key(service, name, registry.author())
    click.echo(f"{name} is revoked")
