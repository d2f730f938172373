"""motelite against what the real runtimes return.

A module in cases/ is found by being there. It has one function, which yields Cases (case.py):

    def cases(seed):
        rng = np.random.RandomState(seed)
        for type in ("int8", "int16", "float32"):
            tensors = [random_tensor(rng, type, (2, 9)) for _ in range(3)]
            model = one_op("ADD", tensors[:2], tensors[2:], {})
            yield Case(f"add-{type}", model, random_feeds(rng, model))

Seed 0 is recorded, so that the tests also run where the runtimes do not install:

    python -m tests.golden.record [MODULE...]       writes recorded/MODULE.npz; commit it
    pytest tests/golden/test_recorded.py -k "MODULE and numpy"
    python -m tests.golden.sweep MODULE --seeds 20  fresh seeds, against the live runtimes

A case is put to LiteRT's reference kernels and to TFLM, unless it names other `runtimes`, as those
of default_interpreter.py do.

Test ids read MODULE-CASE-ARITHMETIC-BACKEND. They come from the recordings, so a module is
imported only when one of its tests runs. GOLDEN_MODULES=one,two collects only those modules.
`recording.covered_ops()` names the ops that recorded cases use.
"""
