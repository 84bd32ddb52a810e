"""`vitrify verify`."""

from typing import BinaryIO

import click

EXIT_UNACCEPTABLE = 3


@click.command("verify")
@click.argument("file", type=click.File("rb"))
def command(file: BinaryIO) -> None:
    """Judge a batch as it was really made, with no server.

    FILE is JSON, as for POST /v1/verify; - is standard input. The judgement is stored. The exit
    status is 3 if the batch is not acceptable.
    """
    from vitrify.formulation.request import VerifyRequest
    from vitrify.settings import read_settings
    from vitrify.usecases.documents import parse_json, validate
    from vitrify.usecases.service import open_service
    from vitrify.usecases.verify import verify_batch

    request = validate(VerifyRequest, parse_json(file.read()))
    with open_service(read_settings()) as service:
        verification = verify_batch(service, request).answer
    click.echo(verification.model_dump_json(indent=2))
    if not verification.acceptable:
        click.echo(f"Not acceptable: it breaks {', '.join(verification.broken)}", err=True)
        raise SystemExit(EXIT_UNACCEPTABLE)
