"""The files of one side of a TLS connection."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from gistline.schemas.errors import UsageError


@dataclass(frozen=True)
class Tls:
    ca: Path | None = None
    """Who signed the other side's certificate. For a client, None means the public authorities."""
    certificate: Path | None = None
    key: Path | None = None
    """None if the certificate's file holds it."""

    def client_context(self) -> ssl.SSLContext:
        """Raises if a file is missing or is not what it should be."""
        if self.key and not self.certificate:
            raise UsageError(f"The key {self.key} needs its certificate too.")
        files = str(self.ca)
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                files = " with the key ".join(map(str, filter(None, (self.certificate, self.key))))
                context.load_cert_chain(self.certificate, self.key, password=b"")
        except ssl.SSLError:
            raise UsageError(
                f"Cannot use {files} for TLS. It takes PEM files, and a key that matches its "
                "certificate and has no password."
            ) from None
        except OSError as error:
            raise UsageError(f"Cannot read {files}: {error.strerror}.") from None
        return context
