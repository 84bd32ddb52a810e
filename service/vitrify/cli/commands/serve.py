"""`vitrify serve`."""

import click


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="The port to listen on; 0 takes any free one.",
)
def command(host: str, port: int) -> None:
    """Run the REST service."""
    from vitrify.api.logs import log_as_json
    from vitrify.settings import read_settings
    from vitrify.usecases.keys import set_up_admin_key
    from vitrify.usecases.service import open_service

    settings = read_settings()
    log_as_json(settings)
    with open_service(settings) as service, service.workers():
        # Imported only now, while the workers warm up.
        from vitrify.api.server import listen, serve
        from vitrify.cli.welcome import base_url, welcome

        with listen(host, port) as listener:
            key_file = set_up_admin_key(service)
            url = base_url(*listener.getsockname()[:2])
            click.echo(f"Listening on {url}")
            serve(
                service,
                listener,
                on_ready=lambda: click.echo(welcome(service, url, key_file)),
                on_waiting=lambda reason: click.echo(f"Not ready yet: {reason}"),
            )
