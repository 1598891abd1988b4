"""Results that can go to a table as well as to the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from termsift.cli.console import share_terminal, show
from termsift.cli.options import Guard, Json, check_destination, text_option
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.files import check_output, write_table


@dataclass(frozen=True)
class Output:
    output: Annotated[
        str | None, text_option("OUT", "Write a table too; - prints CSV instead.", "--output", "-o")
    ] = None
    guard: Guard = True
    as_json: Json = False

    def check(self, *inputs: str | None) -> None:
        if self.output != "-":
            check_destination(self.output, *inputs)
            check_output(self.output)
        elif self.as_json:
            raise TermsiftError("--json and -o - would both print. Leave one out, or give -o a file name.")

    def deliver(self, renderables: Iterable[Any], document: Any, cells: Mapping[str, Sequence[Any]]) -> None:
        """One result in three forms: for people, for `--json`, and as the columns of a table."""
        if self.output == "-":
            share_terminal()
        if self.output is not None:
            with write_table(self.output, list(cells), self.guard) as writer:
                writer.write(cells)
        if self.output != "-":
            if self.output is not None:
                progress.note(f"Wrote {self.output}.")
            show(renderables, document, self.as_json)
