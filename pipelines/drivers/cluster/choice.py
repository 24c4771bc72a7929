"""Whether a job is for a cluster's driver or for one machine's."""

from gistline.pipelines.settings import Settings
from gistline.pipelines.storage.folder import MARKER, Folder
from gistline.pipelines.transforms.runners import beam_options


def shared_folder(settings: Settings) -> Folder | None:
    """The folder, if the options or an earlier job make it a cluster's."""
    options, folder = (
        beam_options(settings.beam_arguments),
        Folder.at(settings.out_uri or settings.out),
    )
    is_asked = options.runner or options.streaming or settings.shards or settings.out_uri
    return folder if is_asked or folder.storage.exists(MARKER) else None
