"""Lays out a model's files for a build system, with an example that runs the self-test."""

from collections.abc import Mapping

from motelite.schema.errors import InputError

PACKAGES = ("cmake", "esp-idf", "zephyr", "arduino")

_EXAMPLE = """#include "{name}.h"
{include}
static uint8_t arena[{NAME}_ARENA_BYTES] __attribute__((aligned(16)));
static void print_text(const char *text) {{ {print}; }}
{main}
"""
_TEST = "{name}_self_test(arena, print_text, {NAME}_NO_LAYERS)"
_CMAKE_START = "cmake_minimum_required(VERSION 3.20)\n"
_BUILD_FILES = {
    "cmake": {
        "CMakeLists.txt": _CMAKE_START + "project({name} C CXX)\n"
        "add_library({name}_lib STATIC {sources})\n"
        "target_include_directories({name}_lib PUBLIC src)\n"
        "target_compile_options({name}_lib PRIVATE $<$<CONFIG:>:-O2>)\n"
        "# For `motelite firmware`, set TFLM_TARGET to your TFLM library, such as pico-tflmicro.\n"
        "target_link_libraries({name}_lib PUBLIC m ${{TFLM_TARGET}})\n"
        "if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)\n"
        "  add_executable({name}_example example/main.c)\n"
        "  target_link_libraries({name}_example {name}_lib)\nendif()\n",
    },
    "esp-idf": {
        "CMakeLists.txt": "idf_component_register(SRCS {sources} INCLUDE_DIRS src)\n",
        "idf_component.yml": "dependencies: {{{esp_tflm}}}\n",
        "example/CMakeLists.txt": _CMAKE_START + "set(EXTRA_COMPONENT_DIRS ..)\n"
        "include($ENV{{IDF_PATH}}/tools/cmake/project.cmake)\nproject({name}_example)\n",
        "example/main/CMakeLists.txt": "idf_component_register(SRCS main.c)\n",
    },
    "zephyr": {
        "zephyr/module.yml": "name: {name}\nbuild:\n  cmake: .\n",
        "CMakeLists.txt": "zephyr_include_directories(src)\nzephyr_library()\n"
        "zephyr_library_sources({sources})\n",
        "example/CMakeLists.txt": _CMAKE_START
        + "list(APPEND EXTRA_ZEPHYR_MODULES ${{CMAKE_CURRENT_SOURCE_DIR}}/..)\n"
        "find_package(Zephyr REQUIRED HINTS $ENV{{ZEPHYR_BASE}})\nproject({name}_example)\n"
        "target_sources(app PRIVATE main.c)\n",
        "example/prj.conf": "CONFIG_REQUIRES_FULL_LIBC=y\nCONFIG_MAIN_STACK_SIZE=4096\n{kconfig}",
    },
    "arduino": {
        "library.properties": "name={name}\nversion=1.0.0\nauthor=\nmaintainer=\nurl=\n"
        "sentence=A neural network.\nparagraph=\ncategory=Data Processing\narchitectures=*\n",
    },
}
_ZEPHYR_TFLM = "CONFIG_CPP=y\nCONFIG_STD_CPP17=y\nCONFIG_TENSORFLOW_LITE_MICRO=y\n"


def packaged(files: Mapping[str, str], name: str, package: str | None) -> Mapping[str, str]:
    if package is None:
        return files
    if package not in PACKAGES:
        raise InputError(f"the package {package!r} is not one of {', '.join(PACKAGES)}")
    # Older Arduino tools do not build .cc files.
    sources = {f"src/{path.replace('.cc', '.cpp')}": text for path, text in files.items()}
    has_tflm, test = f"{name}.cc" in files, _TEST.format(name=name, NAME=name.upper())
    slots = {
        "name": name,
        "NAME": name.upper(),
        "sources": " ".join(path for path in sources if not path.endswith(".h")),
        "esp_tflm": 'espressif/esp-tflite-micro: "*"' if has_tflm else "",
        "kconfig": _ZEPHYR_TFLM if has_tflm else "",
        "include": "#include <stdio.h>\n",
        "print": 'printf("%s", text)',
        "main": f"int main(void) {{ return {test}; }}",
    }
    example = "example/main.c"
    if package == "esp-idf":
        example, slots["main"] = "example/main/main.c", f"void app_main(void) {{ {test}; }}"
    elif package == "arduino":
        example, slots["print"] = "examples/SelfTest/SelfTest.ino", "Serial.print(text)"
        slots["include"] = (
            "#include <Chirale_TensorFlowLite.h> /* Or yours. */\n" if has_tflm else ""
        )
        slots["main"] = f"void setup() {{ Serial.begin(115200); }}\nvoid loop() {{ {test}; }}"
    templates = {**_BUILD_FILES[package], example: _EXAMPLE}
    return sources | {path: text.format(**slots) for path, text in templates.items()}
