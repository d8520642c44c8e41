import typing

import generate

from tenuto import _event_types, protocol, runtime_path
from tenuto._record import Record


def test_the_generated_modules_match_the_runtimes_schema():
    for path, text in generate.generate(runtime_path()).items():
        assert path.read_text() == text, f"{path.name} has drifted. Run `make generate` in bindings-python."


def test_every_hint_resolves_since_decoding_depends_on_it():
    records = [it for module in (protocol, _event_types) for it in vars(module).values() if isinstance(it, type)]
    for record in (it for it in records if issubclass(it, Record)):
        assert record._fields.keys() <= typing.get_type_hints(record).keys()
