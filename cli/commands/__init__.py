"""The commands. Each is the module of its name, which is imported only when it is chosen.

A module has `add_arguments(parser)`, and `run(args)`, which returns 0, or 1 for a difference or a
failed check. For bad input it raises a MoteliteError, which becomes one line and status 2.
The other modules of `cli` hold what the commands share.
"""

COMMANDS = {
    "run": "Run a model on arrays, an image or a recording",
    "inspect": "List a model's inputs, outputs and ops, and check that it can run",
    "arena": "Show how much memory a model needs on a microcontroller",
    "firmware": "Write a model, its resolver and a self-test as C++ for TFLM",
    "compile": "Write a model as plain C, with no interpreter",
    "trace": "Save the output of every layer",
    "compare": "Find the first layer where two runs differ",
    "explain": "Show the arithmetic behind one value",
    "export": "Write parameters and golden vectors as C, JSON or hex",
    "eval": "Score a model on a dataset: classes, values, anomalies or events",
    "bench": "Time a model",
}
