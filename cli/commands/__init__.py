"""The commands. Each is the module of its name, which is imported only when it is chosen.

A module has `add_arguments(parser)`, and `run(args)`, which returns 0, or 1 for a difference or a
failed check. For bad input it raises a MoteliteError, which becomes one line and status 2.
The other modules of `cli` hold what the commands share.
"""

# Each command's summary, and the arguments of the example in its --help.
COMMANDS = {
    "run": ("Run a model on arrays, an image or a recording", "digits_int8 --top 3"),
    "verify": ("Check motelite against the real runtimes, or a golden file", "digits_int8"),
    "inspect": (
        "List a model's inputs, outputs and ops, and check that it can run",
        "digits_int8 --target cortex-m4",
    ),
    "report": (
        "Show a model, its memory and its quantization on one HTML page",
        "digits_int8 --against digits_float -o digits.html",
    ),
    "arena": (
        "Show how much memory a model needs on a microcontroller",
        "digits_int8 --target esp32-s3",
    ),
    "firmware": (
        "Write a model, its op resolver and a self-test as C++ for TFLM",
        "digits_int8 --target cortex-m4 -o digits_tflm",
    ),
    "compile": ("Write a model as plain C, with no interpreter", "digits_int8 -o digits_c"),
    "trace": ("Save the output of every layer", "digits_int8 --output layers.npz"),
    "compare": (
        "Find the first layer where two runs differ",
        "digits_int8 --seed 773 --against tflm",
    ),
    "explain": ("Show the arithmetic behind one value", "digits_int8 --op 6 --at 0,4"),
    "export": (
        "Write parameters and golden vectors as C, JSON or hex",
        "digits_int8 --output vectors",
    ),
    "eval": (
        "Score a model on a dataset: classes, values, anomalies or events",
        "digits_int8 --against digits_float",
    ),
    "bench": (
        "Time a model here, or count its instructions on a device",
        "digits_int8 --duration 0.5",
    ),
}
