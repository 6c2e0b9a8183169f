"""Options that several subcommands share."""

from typing import Annotated

import typer

CacheSpec = Annotated[
    str | None, typer.Option(help='A directory, a name, root://xcache, s3://bucket or "off". By default, your own.')
]
CacheLimit = Annotated[str | None, typer.Option(help="The cache's size limit from now on, such as 50GB.")]
