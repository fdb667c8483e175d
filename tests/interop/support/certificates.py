"""Certificates for servers on loopback."""

from pathlib import Path

from .commands import installed, run


def openssl(folder: Path, words: str) -> None:
    run(installed("postgres") / "bin/openssl", *words.split(), cwd=folder)


def certify(folder: Path, name: str, subject: str, authority: str | None = None) -> None:
    """Without an authority it is self-signed, and marked as an authority itself."""
    words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 -keyout {name}.key -out {name}.crt"
    words += f" -subj /CN={subject} -addext subjectAltName=DNS:{subject}"
    if authority:
        words += f" -CA {authority}.crt -CAkey {authority}.key -addext basicConstraints=CA:FALSE"
    openssl(folder, words)
