"""What an output folder knows of the threads that are named after their files."""

from pydantic import BaseModel

from gistline.pipelines.core.fold import is_deletion
from gistline.pipelines.storage.folder import Folder
from gistline.pipelines.storage.state.threads import ThreadStore

_FILE = "_state/file-threads.json"


class _Names(BaseModel):
    threads: dict[str, str] = {}
    """By the path of the input file."""


class FileThreads:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.known = (folder.load(_FILE, _Names) or _Names()).threads
        self._saved = len(self.known)

    def comments(self, thread_id: str) -> dict[str, str] | None:
        """The text of each by its id, or None if there is no such thread."""
        for db in self._folder.states(holding=thread_id):
            if thread := ThreadStore(db).read(thread_id):
                texts = thread.facts("text").items()
                return {s.comment_id: fact.value[0] for s, fact in texts if not is_deletion(fact)}
        return None

    def save(self) -> None:
        """Call it before the comments that carry a new name are committed."""
        if len(self.known) != self._saved:
            self._folder.save(_FILE, _Names(threads=self.known))
            self._saved = len(self.known)
