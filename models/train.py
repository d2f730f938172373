"""Trains the digit classifier, then writes the bundled models and samples next to this file.

It needs tensorflow-cpu, scikit-learn and pillow, and does not use motelite.
"""

import tempfile
from pathlib import Path
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

FOLDER = Path(__file__).parent
SEED = 0
IMAGE_SHAPE = (8, 8, 1)
FULL_INK = 16  # This is the dataset's largest pixel value.
HELD_OUT = 360
INTEGER_OPS = {
    "int8": [tf.lite.OpsSet.TFLITE_BUILTINS_INT8],
    "int16": [
        tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
        tf.lite.OpsSet.TFLITE_BUILTINS,  # Only PRELU needs this; see quantize_prelu.
    ],
}
# The ops that the converter must produce, with names for their constant inputs and their output.
LAYERS = {
    "CONV_2D": ("conv/weights", "conv/bias", "conv"),
    "PRELU": ("prelu/alpha", "prelu"),
    "DEPTHWISE_CONV_2D": ("depthwise/weights", "depthwise/bias", "depthwise"),
    "ADD": ("residual",),
    "MAX_POOL_2D": ("pool",),
    "RESHAPE": ("flat/shape", "flat"),
    "FULLY_CONNECTED": ("dense/weights", "dense/bias", "logits"),
    "SOFTMAX": ("probabilities",),
}

Images = NDArray[np.float32]
Labels = NDArray[np.int64]


def train(images: Images, labels: Labels) -> Any:
    layers = keras.layers
    image = keras.Input(IMAGE_SHAPE)
    features = layers.Conv2D(16, 3, padding="same")(image)
    features = layers.PReLU(keras.initializers.Constant(0.25), shared_axes=[1, 2])(features)
    refined = layers.DepthwiseConv2D(3, padding="same", activation="relu")(features)
    pooled = layers.MaxPooling2D()(layers.Add()([features, refined]))
    logits = layers.Dense(10)(layers.Dropout(0.3)(layers.Flatten()(pooled)))
    network = keras.Model(image, layers.Softmax()(logits))
    network.compile(keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy")
    network.fit(images, labels, batch_size=64, epochs=40, verbose=0)
    return network


def save_for_conversion(network: Any, folder: str) -> None:
    archive = keras.export.ExportArchive()
    archive.track(network)
    archive.add_endpoint(
        "serving_default",
        lambda image: {"probabilities": network(image)},
        [tf.TensorSpec((1, *IMAGE_SHAPE), name="image")],
    )
    archive.write_out(folder, verbose=False)


def convert(saved_model: str, number_type: str, calibration: Images) -> Any:
    """Returns the converter's model as editable objects."""
    converter = tf.lite.TFLiteConverter.from_saved_model(saved_model)
    if number_type in INTEGER_OPS:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([image[None]] for image in calibration)
        converter.target_spec.supported_ops = INTEGER_OPS[number_type]
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(number_type)
    return flatbuffer_utils.read_model_from_bytearray(converter.convert())


def ops_named(model: Any, name: str) -> list[Any]:
    ops = model.subgraphs[0].operators
    return [op for op in ops if flatbuffer_utils.opcode_to_name(model, op.opcodeIndex) == name]


def quantize_prelu(model: Any) -> None:
    """Makes PRELU int16. The converter cannot, and wraps it in DEQUANTIZE and QUANTIZE instead.

    Alpha becomes int8 with one scale, the only form that both LiteRT and TFLM compute correctly.
    """
    graph = model.subgraphs[0]
    (dequantize,), (prelu,) = ops_named(model, "DEQUANTIZE"), ops_named(model, "PRELU")
    quantizes = ops_named(model, "QUANTIZE")  # Each reader has one, with the same scale.
    prelu.inputs, prelu.outputs = [dequantize.inputs[0], prelu.inputs[1]], quantizes[0].outputs
    copies = {op.outputs[0] for op in quantizes}
    graph.operators = [op for op in graph.operators if op not in (dequantize, *quantizes)]
    for op in graph.operators:
        op.inputs = [prelu.outputs[0] if index in copies else index for index in op.inputs]

    alpha = graph.tensors[prelu.inputs[1]]
    buffer = model.buffers[alpha.buffer]
    slopes = np.frombuffer(buffer.data, np.float32)
    scale = np.abs(slopes).max() / np.iinfo(np.int8).max
    buffer.data = np.rint(slopes / scale).astype(np.int8).view(np.uint8)
    alpha.type = schema.TensorType.INT8
    alpha.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[0])


def name_tensors(model: Any) -> None:
    """Gives the tensors short names, numbers them in running order, and drops unused ones."""
    graph = model.subgraphs[0]
    names = {graph.inputs[0]: "image"}
    for op, op_name in zip(graph.operators, LAYERS, strict=True):
        if ops_named(model, op_name) != [op]:
            raise RuntimeError(f"the converter did not produce {op_name} where it was expected")
        unnamed = [index for index in (*op.inputs, *op.outputs) if index not in names]
        names.update(zip(unnamed, LAYERS[op_name], strict=True))
    for index, name in names.items():
        graph.tensors[index].name = name

    order = list(names)
    graph.tensors = [graph.tensors[index] for index in order]
    for user in (graph, *graph.operators):
        user.inputs = [order.index(index) for index in user.inputs]
        user.outputs = [order.index(index) for index in user.outputs]
    (signature,) = model.signatureDefs
    for entry in (*signature.inputs, *signature.outputs):
        entry.tensorIndex = order.index(entry.tensorIndex)


def drop_unused_opcodes(model: Any) -> None:
    ops = model.subgraphs[0].operators
    used = sorted({op.opcodeIndex for op in ops})
    model.operatorCodes = [model.operatorCodes[index] for index in used]
    for op in ops:
        op.opcodeIndex = used.index(op.opcodeIndex)


class AligningBuilder(flatbuffers.Builder):  # type: ignore[misc]
    """The schema asks for 16-byte aligned buffers, which its generated Python ignores."""

    def CreateNumpyVector(self, array: NDArray[Any]) -> Any:
        if array.dtype == np.uint8:
            self.Prep(16, array.nbytes)
        return super().CreateNumpyVector(array)


def pixel_metadata() -> bytes:
    """TFLITE_METADATA that gives the input's normalization: (pixel - 0) / 255."""
    builder = flatbuffers.Builder()

    def table(fields: dict[int, int], union_type: int = 0) -> int:
        builder.StartObject(max(fields) + 1)
        for slot, offset in fields.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        builder.PrependUint8Slot(0, union_type, 0)
        return int(builder.EndObject())

    def vector_of(offset: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    mean, std = (builder.CreateNumpyVector(np.array([each], np.float32)) for each in (0, 255))
    process_unit = table({1: table({0: mean, 1: std})}, union_type=1)  # NormalizationOptions
    image = table({4: vector_of(process_unit)})  # TensorMetadata.process_units
    # SubGraphMetadata has one entry for each input and each output.
    probabilities = table({0: builder.CreateString("probabilities")})
    subgraph = table({2: vector_of(image), 3: vector_of(probabilities)})
    builder.Finish(table({3: vector_of(subgraph)}), b"M001")  # ModelMetadata.subgraph_metadata
    return bytes(builder.Output())


def write_model(model: Any, path: Path) -> None:
    model.metadata.append(schema.MetadataT(name="TFLITE_METADATA", buffer=len(model.buffers)))
    model.buffers.append(schema.BufferT(data=np.frombuffer(pixel_metadata(), np.uint8)))
    builder = AligningBuilder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())


def write_samples(images: Images, labels: Labels) -> None:
    np.savez_compressed(FOLDER / "digits_test.npz", x=images, y=labels)
    np.save(FOLDER / "digits_sample.npy", images[:1])
    Image.fromarray(np.rint(images[0, ..., 0] * 255).astype(np.uint8)).save(FOLDER / "digit.png")


def main() -> None:
    keras.utils.set_random_seed(SEED)
    tf.config.experimental.enable_op_determinism()
    pixels, labels = load_digits(return_X_y=True)
    images = (pixels / FULL_INK).astype(np.float32).reshape(-1, *IMAGE_SHAPE)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, labels, test_size=HELD_OUT, stratify=labels, random_state=SEED
    )
    write_samples(test_images, test_labels)
    with tempfile.TemporaryDirectory() as saved_model:
        save_for_conversion(train(train_images, train_labels), saved_model)
        for number_type in ("int8", "int16", "float"):
            model = convert(saved_model, number_type, train_images)
            if number_type == "int16":
                quantize_prelu(model)
                drop_unused_opcodes(model)
            name_tensors(model)
            write_model(model, FOLDER / f"digits_{number_type}.tflite")


if __name__ == "__main__":
    main()
