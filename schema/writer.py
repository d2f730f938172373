"""Changes to a model file that leave the rest of it as it was.

Rebuilding a file would lose the fields that we do not know. Flatbuffer offsets point forwards, so
a new root table can go in front of the old bytes instead, and share every table that is unchanged.
"""

import struct

import flatbuffers

from motelite.schema.errors import located
from motelite.schema.model import Model
from motelite.schema.slots import BufferSlot, MetadataSlot, ModelSlot, OperatorSlot, SubgraphSlot
from motelite.schema.tables import OFFSET_BYTES, Flatbuffer, Table

_BUFFER_ALIGNMENT = 16


def with_metadata(model: Model, name: str, data: bytes) -> bytes:
    """The model's file with the metadata entry `name` added or replaced."""
    with located(model.source):
        root = Flatbuffer(model.content).root()
        front = _new_root(root, name, data)
        content = bytearray(front + model.content)
        # These offsets count from the start of the file, so they have to move.
        fields = [(buffer, BufferSlot.OFFSET) for buffer in root.tables(ModelSlot.BUFFERS)]
        for subgraph in root.tables(ModelSlot.SUBGRAPHS):
            operators = subgraph.tables(SubgraphSlot.OPERATORS)
            fields += ((operator, OperatorSlot.CUSTOM_DATA_OFFSET) for operator in operators)
        for table, slot in fields:
            if offset := table.file_offset(slot):
                struct.pack_into("<Q", content, len(front) + table.find(slot), len(front) + offset)
    return bytes(content)


def has_buffers_outside(model: Model) -> bool:
    """Whether any constant is stored after the flatbuffer, by its offset in the file."""
    buffers = Flatbuffer(model.content).root().tables(ModelSlot.BUFFERS)
    return any(buffer.file_offset(BufferSlot.OFFSET) for buffer in buffers)


def _new_root(root: Table, name: str, data: bytes) -> bytes:
    root.refuse_unknown_fields(ModelSlot.COUNT, "the file's root table")
    # A builder counts back from its end, where the old file will start: position p there is -p.
    builder = flatbuffers.Builder()
    fields = {
        slot: -root.file.follow(root.find(slot))
        for slot in range(ModelSlot.VERSION + 1, ModelSlot.COUNT)
        if root.find(slot)
    }
    # Buffer 0 has to stay empty. A replaced entry's buffer stays too: a tensor may share it.
    buffers = [-table.position for table in root.tables(ModelSlot.BUFFERS)]
    buffers = [*(buffers or [_buffer(builder, b"")]), _buffer(builder, data)]
    entries = [
        -table.position
        for table in root.tables(ModelSlot.METADATA)
        if table.text(MetadataSlot.NAME) != name
    ]
    string = builder.CreateString(name)
    builder.StartObject(MetadataSlot.BUFFER + 1)
    builder.PrependUOffsetTRelativeSlot(MetadataSlot.NAME, string, 0)
    builder.PrependUint32Slot(MetadataSlot.BUFFER, len(buffers) - 1, 0)
    entries.append(builder.EndObject())
    for slot, tables in (ModelSlot.BUFFERS, buffers), (ModelSlot.METADATA, entries):
        builder.StartVector(OFFSET_BYTES, len(tables), OFFSET_BYTES)
        for position in reversed(tables):
            builder.PrependUOffsetTRelative(position)
        fields[slot] = builder.EndVector()

    builder.StartObject(ModelSlot.COUNT)
    builder.PrependUint32Slot(ModelSlot.VERSION, root.scalar(ModelSlot.VERSION, "I"), 0)
    for slot, target in fields.items():
        builder.PrependUOffsetTRelativeSlot(slot, target, 0)
    # Finish pads to the widest alignment used, so the old buffers stay aligned as well.
    builder.Finish(builder.EndObject(), file_identifier=root.file.content[4:8])
    return bytes(builder.Output())


def _buffer(builder: flatbuffers.Builder, data: bytes) -> int:
    builder.Prep(_BUFFER_ALIGNMENT, len(data))
    vector = builder.CreateByteVector(data)
    builder.StartObject(BufferSlot.DATA + 1)
    builder.PrependUOffsetTRelativeSlot(BufferSlot.DATA, vector, 0)
    return int(builder.EndObject())
