"""Whether a job is for a cluster's driver or for one machine's."""

from gistline.pipelines.settings import Settings
from gistline.pipelines.shared.folder import SharedFolder
from gistline.pipelines.shared.storage import Storage
from gistline.pipelines.transforms.runners import beam_options


def shared_folder(settings: Settings) -> SharedFolder | None:
    """The folder, if the options or an earlier job make it a shared one."""
    options = beam_options(settings.beam_arguments)
    address = settings.out_uri or str(settings.out)
    if options.runner or options.streaming or settings.shards or settings.out_uri:
        return SharedFolder(Storage.at(address))
    return SharedFolder.found_at(address)
