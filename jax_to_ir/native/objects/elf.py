"""The little that a library needs of 64-bit ELF: renaming symbols, and holding data."""

import struct
from collections.abc import Callable

_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_PROGBITS, _SYMTAB, _STRTAB = 1, 2, 3
_ALLOCATED, _GLOBAL_OBJECT, _HIDDEN = 2, 0x11, 2


def rename_symbols(content: bytes, rename: Callable[[str, bool], str]) -> bytes:
    """Gives each global symbol the name `rename(name, is_defined)`, and hides the defined ones."""
    result = bytearray(content)
    header = _HEADER.unpack_from(content)
    places = [header[6] + index * _SECTION.size for index in range(header[12])]
    sections = [list(_SECTION.unpack_from(content, place)) for place in places]
    (table,) = (section for section in sections if section[1] == _SYMTAB)
    names_section = sections[table[6]]
    names = bytearray(content[names_section[4] : names_section[4] + names_section[5]])

    for place in range(table[4], table[4] + table[5], _SYMBOL.size):
        start, info, other, section, value, size = _SYMBOL.unpack_from(content, place)
        if info >> 4 == 0:  # Local.
            continue
        name = rename(names[start : names.index(0, start)].decode(), section != 0)
        visibility = _HIDDEN if section else other
        _SYMBOL.pack_into(result, place, len(names), info, visibility, section, value, size)
        names += name.encode() + b"\0"
    names_section[4:6] = len(result), len(names)
    _SECTION.pack_into(result, places[table[6]], *names_section)
    return bytes(result + names)


def with_data(content: bytes, marker: bytes, data: bytes) -> bytes:
    """Puts `data` in place of the section, and its one symbol, that holds just `marker`."""
    result = bytearray(content) + bytes(-len(content) % 64)
    header = _HEADER.unpack_from(content)
    places = [header[6] + index * _SECTION.size for index in range(header[12])]
    sections = [list(_SECTION.unpack_from(content, place)) for place in places]
    (index,) = (i for i, each in enumerate(sections) if content[each[4] :][: each[5]] == marker)
    sections[index][4:6] = len(result), len(data)
    _SECTION.pack_into(result, places[index], *sections[index])
    (table,) = (section for section in sections if section[1] == _SYMTAB)
    for place in range(table[4], table[4] + table[5], _SYMBOL.size):
        *start, section, value, size = _SYMBOL.unpack_from(content, place)
        if section == index and size:
            _SYMBOL.pack_into(result, place, *start, section, value, len(data))
    return b"".join([result, data])


def data_object(symbol: str | None, data: bytes = b"") -> bytes:
    """An object in which `symbol` is `data`, read-only and aligned to 64 bytes."""
    names = b"\0.rodata\0.symtab\0.strtab\0.note.GNU-stack\0" + (symbol or "").encode() + b"\0"
    symbols = bytes(_SYMBOL.size)
    if symbol:
        start = len(names) - len(symbol) - 1
        symbols += _SYMBOL.pack(start, _GLOBAL_OBJECT, _HIDDEN, 1, 0, len(data))
    # Name, type, flags, content, linked section, first global symbol, alignment, size of an entry.
    sections = [
        (b".rodata", _PROGBITS, _ALLOCATED, data, 0, 0, 64, 0),
        (b".symtab", _SYMTAB, 0, symbols, 3, 1, 8, _SYMBOL.size),
        (b".strtab", _STRTAB, 0, names, 0, 0, 1, 0),
        (b".note.GNU-stack", _PROGBITS, 0, b"", 0, 0, 1, 0),
    ]
    parts, table, offset = [], bytes(_SECTION.size), _HEADER.size
    for name, kind, flags, content, *rest in sections:
        table += _SECTION.pack(names.index(name), kind, flags, 0, offset, len(content), *rest)
        parts += [content, bytes(-len(content) % 64)]
        offset += len(content) + len(parts[-1])
    relocatable, x86_64, count = 1, 62, len(sections) + 1
    fields = (relocatable, x86_64, 1, 0, 0, offset, 0, _HEADER.size, 0, 0, _SECTION.size, count, 3)
    return b"".join([_HEADER.pack(b"\x7fELF\2\1\1", *fields), *parts, table])
