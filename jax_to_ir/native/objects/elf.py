"""The little that a library needs of 64-bit ELF: holding large data."""

import struct

_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMTAB = 2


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
