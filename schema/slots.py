"""The slots of the schema's structural tables: each field's place in its table."""


class ModelSlot:
    VERSION, OPERATOR_CODES, SUBGRAPHS, DESCRIPTION, BUFFERS = range(5)
    METADATA, SIGNATURES = 6, 7
    COUNT = 10


class BufferSlot:
    DATA, OFFSET = range(2)


class MetadataSlot:
    NAME, BUFFER = range(2)


class SignatureSlot:
    INPUTS, OUTPUTS, KEY = range(3)
    SUBGRAPH = 4
    MAP_NAME, MAP_TENSOR = range(2)  # These are in each TensorMap of its inputs and outputs.


class SubgraphSlot:
    TENSORS, INPUTS, OUTPUTS, OPERATORS, NAME = range(5)
    CIRCLE_DATA_FORMAT = 5


class OperatorCodeSlot:
    DEPRECATED_CODE, CUSTOM_NAME, VERSION, CODE = range(4)


class OperatorSlot:
    CODE_INDEX, INPUTS, OUTPUTS, OPTIONS_TYPE, OPTIONS, CUSTOM_DATA = range(6)
    INTERMEDIATES, CUSTOM_DATA_OFFSET = 8, 9
    OPTIONS_2_TYPE, OPTIONS_2 = 11, 12


class TensorSlot:
    SHAPE, TYPE, BUFFER, NAME, QUANTIZATION, IS_VARIABLE, SPARSITY, SHAPE_SIGNATURE = range(8)
    EXTERNAL_BUFFER = CIRCLE_COMPRESSION = 10


class QuantizationSlot:
    SCALES, ZERO_POINTS, DETAILS_TYPE, DETAILS, AXIS = range(2, 7)
    COUNT = 7
