"""The slots of the tables that several modules read: each field's place in its table."""


class ModelSlot:
    VERSION, OPERATOR_CODES, SUBGRAPHS, DESCRIPTION, BUFFERS = range(5)
    METADATA, SIGNATURES = 6, 7
    COUNT = 10


class BufferSlot:
    DATA, OFFSET = range(2)


class MetadataSlot:
    NAME, BUFFER = range(2)


class SubgraphSlot:
    TENSORS, INPUTS, OUTPUTS, OPERATORS, NAME = range(5)
    CIRCLE_DATA_FORMAT = 5


class OperatorSlot:
    CODE_INDEX, INPUTS, OUTPUTS, OPTIONS_TYPE, OPTIONS, CUSTOM_DATA = range(6)
    INTERMEDIATES, CUSTOM_DATA_OFFSET = 8, 9
    OPTIONS_2_TYPE, OPTIONS_2 = 11, 12
