"""`arasid serve` answers over HTTP, and stands between a voice assistant and its speech-to-text server."""

from argparse import Namespace
from importlib.util import find_spec

from arasid.cli.stopping import stop_on_signals
from arasid.errors import require


def run(arguments: Namespace) -> None:
    require(
        all(map(find_spec, ("starlette", "uvicorn", "wyoming"))),
        "serve needs more libraries; in a clone, `pip install '.[serve]'`",
    )
    with stop_on_signals() as (stop, _):
        from arasid.cli import output
        from arasid.home.home import Home
        from arasid.service.endpoints import Endpoint
        from arasid.service.serving import ServeSettings, serve
        from arasid.service.wyoming.proxy import TextOptions

        settings = ServeSettings(
            Endpoint(arguments.host, arguments.port),
            Endpoint.parse(arguments.wyoming) if arguments.wyoming else None,
            Endpoint.parse(arguments.stt) if arguments.stt else None,
            arguments.mqtt,
            TextOptions(arguments.name_in_text, arguments.members_only),
            arguments.guest_rate,
        )
        serve(Home(arguments.home), settings, stop, output.say)
