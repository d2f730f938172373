# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo demo-board test test-slow test-all test-windows test-arm lint

demo: $(BIN)/motelite .venv/tried-jit
	$(BIN)/motelite run digits_int8 --backend native || $(BIN)/motelite run digits_int8 --backend numpy

# Needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm, or their like.
demo-board: $(BIN)/motelite
	$(BIN)/motelite compile digits_int8 --target cortex-m4 --output build/board
	arm-none-eabi-gcc -O2 -mcpu=cortex-m4 -mfpu=auto -mfloat-abi=hard --specs=nano.specs \
		-nostartfiles -Tbenchmarks/board/memory.ld -Ibuild/board -o build/board/program \
		build/board/*.c benchmarks/board/*.c -lm
	arm-none-eabi-size build/board/program
	qemu-system-arm -M mps2-an386 -display none -nodefaults -nic none -icount shift=0 \
		-semihosting -kernel build/board/program

test: SELECT = -m "not slow"
test-slow: SELECT = -m slow
test test-slow test-all: .venv/has-suite .venv/tried-jit .venv/tried-runtimes
	$(BIN)/pytest -q -n auto $(SELECT)

test-windows test-arm: test-%:
	.ci/$*.sh -n auto

lint: .venv/has-all .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/motelite: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

# An extra that some systems have no build of. The demo and the tests say what they run without.
.venv/tried-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --only-binary llvmlite --editable ".[$*]" && touch $@ \
		|| echo "Going on without the $* extra, which pip cannot install here."

$(BIN)/pip:
	$(PYTHON) -m venv .venv
