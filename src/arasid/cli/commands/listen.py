"""`arasid listen` names speakers live."""

import time
from argparse import Namespace

from arasid.cli.stopping import stop_on_signals


def run(arguments: Namespace) -> None:
    # Before the slow imports: the writer of a pipe began when we did, and a signal may come at any time.
    began = time.time()
    if arguments.list_devices:
        from arasid.audio.capture import input_devices

        print("\n".join(input_devices()) or "no microphones were found")
        return
    with stop_on_signals() as (stop, overdue):
        from arasid.cli import output
        from arasid.home.home import Home
        from arasid.home.listening import ListenSettings
        from arasid.service.listening import listen_and_tell

        home, device = Home(arguments.home), arguments.pipe or arguments.device
        show = output.printer(arguments, home.household().names)
        options = {key: getattr(arguments, key) for key in ("channels", "rate", "window", "per_channel", "guest_rate")}
        settings = ListenSettings(device, sample_format=arguments.format, stop=stop, began=began, **options)
        log = None if arguments.no_log else arguments.log or home.path / "events.jsonl"
        listen_and_tell(home, settings, show, log=log, mqtt=arguments.mqtt, overdue=overdue)
